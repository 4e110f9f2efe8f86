"""Lazy reductions and scans of Dask arrays. The modules below import Dask; this one does not."""

import sys
from collections.abc import Callable
from typing import Any, TypeAlias

# `reduce` or `scan`, for the chunks. It is handed in, since its own module imports these.
Eager: TypeAlias = Callable[..., Any]


def is_dask_array(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("dask.array"), "Array", ()))
