"""The types in the public signatures."""

from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

Activation: TypeAlias = Literal["relu", "gelu", "gelu_tanh", "silu"]

if TYPE_CHECKING:

    class Array(np.ndarray[Any, np.dtype[Any]], Any):  # type: ignore[misc]
        """An array of the library that the input came from, or a NumPy scalar.

        CuPy has no types, but it and Dask share NumPy's members, so an editor can offer those.
        Deriving from `Any` lets a checker accept all their others.
        """

else:

    class Array:
        """An array of the library that the input came from, or a NumPy scalar."""
