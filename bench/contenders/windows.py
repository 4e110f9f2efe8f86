"""The peers' nearest calls for windows and recurrences, none of which skips NaN or pads."""

import functools

import cupy
import cupyx.scipy.ndimage
import pytest

from bench.timing import clock


def cupy_call(case, operands):
    if not case.function.startswith("move_"):
        pytest.skip("CuPy lacks it")
    filters = {"move_mean": "uniform_filter1d", "move_max": "maximum_filter1d"}
    if case.function in filters:
        function = getattr(cupyx.scipy.ndimage, filters[case.function])
        return functools.partial(function, *operands, *case.arguments, int(case.axis))
    views = cupy.lib.stride_tricks.sliding_window_view(*operands, *case.arguments, int(case.axis))
    return functools.partial(views.std, axis=-1)


def torch_call(case, operands):
    torch = pytest.importorskip("torch")
    if not case.function.startswith("move_"):
        pytest.skip("PyTorch lacks it")
    clock.release(torch.cuda.empty_cache)
    if case.function == "move_mean" and operands[0].ndim == 1:
        row = torch.from_dlpack(*operands)[None]
        return functools.partial(torch.nn.functional.avg_pool1d, row, *case.arguments, stride=1)
    views = torch.from_dlpack(*operands).unfold(int(case.axis), *case.arguments, 1)
    std = functools.partial(torch.std, correction=0)
    function = {"move_mean": torch.mean, "move_max": torch.amax, "move_std": std}[case.function]
    return functools.partial(function, views, dim=-1)


def jax_call(case, operands):
    jax, axis = pytest.importorskip("jax"), int(case.axis)
    jnp, lax = jax.numpy, jax.lax

    def move(x, identity, operator):
        sizes = [case.arguments[0] if each == axis else 1 for each in range(x.ndim)]
        return lax.reduce_window(x, identity, operator, sizes, [1] * x.ndim, "VALID")

    def mean(x):
        return move(x, 0.0, lax.add) / case.arguments[0]

    def latest(earlier, later):
        return jnp.where(jnp.isnan(later), earlier, later)

    def compose(earlier, later):
        return later[0] * earlier[0], later[0] * earlier[1] + later[1]

    function = {
        "move_mean": mean,
        "move_max": lambda x: move(x, -jnp.inf, lax.max),
        "move_std": lambda x: jnp.sqrt(mean(x * x) - mean(x) ** 2),
        "push": lambda x: lax.associative_scan(latest, x, axis=axis),
        "linear_recurrence": lambda a, b: lax.associative_scan(compose, (a, b), axis=axis)[1],
    }[case.function]
    return functools.partial(jax.jit(function), *map(jax.dlpack.from_dlpack, operands))


PEERS = {"cupy": cupy_call, "torch": torch_call, "jax": jax_call}
