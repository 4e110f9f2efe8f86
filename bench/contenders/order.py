"""The peers' nearest calls for order statistics."""

import functools
import types

import cupy
import pytest

from bench.timing import clock


def cupy_call(case, x):
    def top_k(x, k, axis):
        indices = cupy.argpartition(x, -k, axis).take(cupy.arange(-k, 0), axis)
        return cupy.take_along_axis(x, indices, axis)

    module = types.SimpleNamespace(**vars(cupy) | {"top_k": top_k})
    if not hasattr(module, case.function):
        pytest.skip("CuPy lacks it")
    return case.call(x, module)


def torch_call(case, x):
    torch, axis = pytest.importorskip("torch"), case.workload.axes
    clock.release(torch.cuda.empty_cache)
    if case.dtype == "uint16" or (case.function == "quantile" and axis is None):
        pytest.skip("PyTorch lacks the dtype, or refuses so long a slice")
    arguments = [torch.tensor(q, device="cuda") if type(q) is list else q for q in case.arguments]
    function = getattr(torch, case.function.replace("top_k", "topk"))
    options = {} if axis is None else {"dim": axis}
    return functools.partial(function, torch.from_dlpack(x), *arguments, **options)


def jax_call(case, x):
    jax, axis = pytest.importorskip("jax"), case.workload.axes
    jax.config.update("jax_enable_x64", case.dtype == "float64")

    def function(x):
        if case.function == "top_k":
            return jax.lax.top_k(x, *case.arguments)[1]
        q = map(jax.numpy.array, case.arguments)
        return getattr(jax.numpy, case.function)(x, *q, axis=axis)

    return functools.partial(jax.jit(function), jax.dlpack.from_dlpack(x))


PEERS = {"cupy": cupy_call, "torch": torch_call, "jax": jax_call}
