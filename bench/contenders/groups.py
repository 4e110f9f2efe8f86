"""The peers' nearest calls for segments, groups and bins."""

import functools

import cupy
import pytest

from bench.timing import clock

MAX_JAX_COLUMNS = 10_000


def _by_row(counts, x):
    return counts.reshape(-1, *[1] * (x.ndim - 1))


def cupy_call(case, x, index=None):
    def by_segment():
        sums = cupy.add.reduceat(x, index[:-1])
        return sums / _by_row(cupy.diff(index), x) if case.func == "mean" else sums

    def by_group():
        result = cupy.full(
            (case.size, *x.shape[1:]), -cupy.inf if case.func == "max" else 0, x.dtype
        )
        (cupy.maximum if case.func == "max" else cupy.add).at(result, index, x)
        return result / _by_row(cupy.bincount(index), x) if case.func == "mean" else result

    if case.function == "segment_max":
        pytest.skip("CuPy lacks it")
    return {
        "segment": by_segment,
        "group": by_group,
        "bincount": lambda: cupy.bincount(x, minlength=case.size),
        "histogram": lambda: cupy.histogram(x, case.size, case.limits),
    }[case.kind]


def torch_call(case, *operands):
    torch = pytest.importorskip("torch")
    clock.release(torch.cuda.empty_cache)
    x, index = map(torch.from_dlpack, (operands[0], operands[-1]))

    def by_group():
        result = x.new_zeros((case.size, *x.shape[1:]))
        if case.func == "max":
            return result.index_reduce_(0, index, x, "amax", include_self=False)
        result.index_add_(0, index, x)
        return result / _by_row(torch.bincount(index), x) if case.func == "mean" else result

    return {
        "segment": lambda: torch.segment_reduce(x, case.func, offsets=index, unsafe=True),
        "group": by_group,
        "bincount": lambda: torch.bincount(x, minlength=case.size),
        "histogram": lambda: torch.histc(x, case.size, *case.limits),
    }[case.kind]


def jax_call(case, x, index=None):
    """JAX has no offsets. The labels that stand for them are made outside the timing."""
    jax = pytest.importorskip("jax")
    if x.ndim > 1 and x.shape[1] > MAX_JAX_COLUMNS:
        pytest.skip("JAX compiles for minutes")
    jax.config.update("jax_enable_x64", True)
    is_sorted = case.kind == "segment"
    size = len(index) - 1 if is_sorted else case.size
    if is_sorted:
        index = (cupy.searchsorted(index, cupy.arange(len(x)), "right") - 1).astype("i4")

    def by_group(x, labels):
        reduce = jax.ops.segment_max if case.func == "max" else jax.ops.segment_sum
        result = reduce(x, labels, size, indices_are_sorted=is_sorted)
        if case.func != "mean":
            return result
        return result / _by_row(jax.numpy.bincount(labels, length=size), x).astype(x.dtype)

    function = {
        "bincount": lambda x: jax.numpy.bincount(x, length=size),
        "histogram": lambda x: jax.numpy.histogram(x, size, case.limits)[0],
    }.get(case.kind, by_group)
    arrays = (jax.dlpack.from_dlpack(each) for each in (x, index) if each is not None)
    return functools.partial(jax.jit(function), *arrays)


PEERS = {"cupy": cupy_call, "torch": torch_call, "jax": jax_call}
