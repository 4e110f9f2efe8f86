"""Our call and the peers' for each formula."""

import functools
import types

import cupy
import numpy as np
import pytest

import cupyx_accel as ca
from bench.timing import clock
from bench.workloads import formulas

# Where we or a peer have a function for it, that is called in place of the formula.
OURS = {
    "softmax": lambda axis, x: ca.softmax(x, axis),
    "log_softmax": lambda axis, x: ca.log_softmax(x, axis),
    "standardize": lambda axis, x: ca.standardize(x, axis),
    "vector_norm": lambda axis, x: ca.vector_norm(x, axis=axis),
    "vecdot": lambda axis, x, y: ca.vecdot(x, y, axis=axis),
    "average": lambda axis, x, weights: ca.average(x, axis, weights),
    "sum_where": lambda axis, x, mask: ca.sum(x, axis, where=mask),
    "logsumexp_b": lambda axis, x, b: ca.logsumexp(x, axis, b),
    "var_mean": lambda axis, x, mean: ca.var(x, axis, mean=mean),
}


def our_call(case, operands):
    function = OURS.get(case.function)
    function = function or ca.fuse(functools.partial(formulas.FORMULAS[case.function], np))
    return functools.partial(function, case.workload.axes, *operands)


def cupy_call(case, operands):
    xp = types.SimpleNamespace(**vars(cupy) | {"astype": cupy.ndarray.astype})
    return functools.partial(formulas.FORMULAS[case.function], xp, case.workload.axes, *operands)


def torch_call(case, operands, compiles=False):
    torch, axis = pytest.importorskip("torch"), case.workload.axes
    clock.release(torch.cuda.empty_cache)
    names = "float32 mean sum amax argmin exp log sqrt where".split()  # noqa: SIM905
    xp = types.SimpleNamespace(astype=lambda x, dtype: x.to(dtype))
    vars(xp).update((name, getattr(torch, name)) for name in names)
    built_in = {
        "softmax": lambda x: torch.softmax(x, axis),
        "log_softmax": lambda x: torch.log_softmax(x, axis),
        "vector_norm": lambda x: torch.linalg.vector_norm(x, dim=axis),
    }
    if axis == 1:
        built_in["standardize"] = lambda x: torch.nn.functional.layer_norm(x, x.shape[1:], eps=0)
    formula = formulas.FORMULAS[case.function]
    function = built_in.get(case.function, lambda *tensors: formula(xp, axis, *tensors))
    if compiles:
        torch.compiler.reset()
        function = torch.compile(function, dynamic=False)
    return functools.partial(function, *map(torch.from_dlpack, operands))


def jax_call(case, operands):
    jax = pytest.importorskip("jax")
    formula = functools.partial(formulas.FORMULAS[case.function], jax.numpy, case.workload.axes)
    compiled, arrays = jax.jit(formula), list(map(jax.dlpack.from_dlpack, operands))
    return lambda: jax.tree.leaves(compiled(*arrays))[-1]


CALLS = {
    "native": our_call,
    "cupy": cupy_call,
    "torch": torch_call,
    "torch_compile": functools.partial(torch_call, compiles=True),
    "jax": jax_call,
}
