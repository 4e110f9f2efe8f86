"""Matrix products with a fused addend and activation."""

from typing import Any

from cupyx_accel._api.bind_matmul import bind_addmm, bind_matmul
from cupyx_accel._api.call import bound_by, run
from cupyx_accel._model.arrays import Array


@bound_by(bind_matmul)
def matmul(
    a: Any, b: Any, *, bias: Any = None, activation: str | None = None, out: Array | None = None
) -> Any:
    """`activation(a @ b + bias)`, with the shapes of `numpy.matmul`.

    `activation` is None, "relu", "gelu" (the exact form), "gelu_tanh" or "silu".
    """
    return run(bind_matmul("matmul", a, b, bias, activation, out))


@bound_by(bind_addmm)
def addmm(
    c: Any,
    a: Any,
    b: Any,
    *,
    beta: complex = 1,
    alpha: complex = 1,
    activation: str | None = None,
    out: Array | None = None,
) -> Any:
    """`activation(beta * c + alpha * (a @ b))`. With `beta=0`, `c` is not read."""
    return run(bind_addmm("addmm", c, a, b, beta, alpha, activation, out))
