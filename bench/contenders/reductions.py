"""The calls of reductions and scans, in our accelerators and in the peers."""

import contextlib
import functools

import cupy
import cupyx.scipy.special
import pytest

import cupyx_accel as ca
from bench.contenders import only
from bench.timing import clock

ACCELERATORS = ("native", "cub_device", "cub_block", "cutensor")
PEERS = ("cupy", "torch", "jax")


def _cupy(workload, x):
    module = cupyx.scipy.special if workload.function == "logsumexp" else cupy
    if not hasattr(module, workload.function):
        pytest.skip("CuPy lacks it")
    return functools.partial(getattr(module, workload.function), x, axis=workload.axes)


def _torch(workload, x):
    torch = pytest.importorskip("torch")
    name = {"max": "amax"}.get(workload.function, workload.function)
    if not hasattr(torch, name) or min(x.strides) < 0:
        pytest.skip("PyTorch lacks it")
    clock.release(torch.cuda.empty_cache)
    options = {} if workload.axes is None else {"dim": workload.axes}
    if name == "logsumexp":
        options.setdefault("dim", tuple(range(x.ndim)))
    elif name in ("var", "std"):
        options["correction"] = 0
    elif name == "mean" and x.dtype.kind != "f":
        options["dtype"] = torch.float64
    return functools.partial(getattr(torch, name), torch.from_dlpack(x), **options)


def _jax(workload, x):
    jax = pytest.importorskip("jax")
    if workload.view:
        pytest.skip("JAX has no views")
    jax.config.update("jax_enable_x64", True)
    elsewhere = {"logsumexp": jax.nn.logsumexp, "logcumsumexp": jax.lax.cumlogsumexp}
    function = elsewhere.get(workload.function) or getattr(jax.numpy, workload.function)
    compiled = jax.jit(functools.partial(function, axis=workload.axes))
    return functools.partial(compiled, jax.dlpack.from_dlpack(x))


def our_call(workload, x):
    return functools.partial(getattr(ca, workload.function), x, axis=workload.axes)


@contextlib.contextmanager
def contender(name, workload, x):
    if name in PEERS:
        yield {"cupy": _cupy, "torch": _torch, "jax": _jax}[name](workload, x)
    elif name == "overridden":
        with ca.overrides():
            yield _cupy(workload, x)
    else:
        with only(name):
            yield our_call(workload, x)
