"""Matrix products with a fused addend and activation."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from cupyx_accel._api.bind_matmul import bind_addmm, bind_matmul
from cupyx_accel._api.call import bound_by, run
from cupyx_accel._api.docstrings import documented
from cupyx_accel._api.hints import Activation, Array

_PRODUCT = {
    "a": "array_like: The left factor, as in `numpy.matmul`.",
    "b": "array_like: The right factor.",
    "bias": "array_like: What to add. It broadcasts to the result.",
    "c": "array_like: What to add. It broadcasts to the result, and with `beta=0` is not read.",
    "beta": "scalar: The factor of `c`.",
    "alpha": "scalar: The factor of the product.",
    "activation": '{"relu", "gelu", "gelu_tanh", "silu"}: What to apply last. "gelu" is exact.',
    "out": "array: Where to put the result, whose shape it must have.",
    "returns": "array: Of the shape of `a @ b`, and the dtype that NumPy gives the formula.",
}


@bound_by(bind_matmul)
@documented(_PRODUCT)
def matmul(
    a: ArrayLike,
    b: ArrayLike,
    *,
    bias: ArrayLike | None = None,
    activation: Activation | None = None,
    out: Any = None,
) -> Array:
    """Return `activation(a @ b + bias)`, in one pass where the libraries allow.

    Notes
    -----
    Half types accumulate in float32. float32 uses TF32 only under `CUPY_TF32=1`.

    Examples
    --------
    >>> ca.matmul(np.ones((1, 3)), np.ones((3, 2)), bias=[-5, 1], activation="relu")
    array([[0., 4.]])
    """
    return run(bind_matmul("matmul", a, b, bias, activation, out))


@bound_by(bind_addmm)
@documented(_PRODUCT)
def addmm(
    c: ArrayLike,
    a: ArrayLike,
    b: ArrayLike,
    *,
    beta: complex = 1,
    alpha: complex = 1,
    activation: Activation | None = None,
    out: Any = None,
) -> Array:
    """Return `activation(beta * c + alpha * (a @ b))`.

    Notes
    -----
    A Python number keeps the width of the arrays, but a NumPy scalar promotes them.

    Examples
    --------
    >>> ca.addmm(np.ones(2), np.ones((1, 3)), np.ones((3, 2)), beta=10, alpha=2)
    array([[16., 16.]])
    """
    return run(bind_addmm("addmm", c, a, b, beta, alpha, activation, out))
