"""Expressions of NumPy's ufuncs, whose CUDA is in elementwise.cuh."""

import numpy as np

from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import Elementwise, Expression, node


def apply(ufunc: np.ufunc, *arguments: Expression, dtype: DType | None = None) -> Expression:
    """Return the ufunc of arguments that have its loop's dtypes; `dtype` is the result's."""
    op = Elementwise(ufunc.__name__, ufunc)
    return node(op, arguments[0].dtype if dtype is None else dtype, *arguments)
