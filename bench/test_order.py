"""Order statistics: the rows of order.csv beside the peers, and ours on other shapes and data."""

import functools
import types

import cupy
import pytest

from bench import floor, order, timing
from bench.contenders import only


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
    timing.release(torch.cuda.empty_cache)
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


def time_ours(measure, line, call, x):
    with only("native"):
        results = call()
        moved = x.nbytes + sum(a.nbytes for a in (results if type(results) is tuple else [results]))
        line.update(floor=round(moved / floor.rates()["read"], 1), native=measure(call))


@pytest.mark.parametrize("name", ["native", *PEERS])
@pytest.mark.parametrize("case", order.table(), ids=str)
def test_row(measure, row, case, name):
    x = case.array()
    if name == "native":
        time_ours(measure, row(case), case.call(x), x)
    else:
        row(case)[name] = measure(PEERS[name](case, x))


@pytest.mark.parametrize("case", order.sweep(), ids=str)
def test_shape(measure, row, case):
    x = case.array()
    time_ours(measure, row(case, "order_shapes"), case.call(x), x)


@pytest.mark.parametrize(
    "case", [case for case in order.table() if case.dtype == "float32"], ids=str
)
def test_kinds_of_data(row, case):
    for kind in order.KINDS:
        call = case.call(order.of_kind(case.array(), kind, case.workload.axes))
        with only("native"):
            row(case, "order_data")[kind] = round(timing.microseconds(call, 0.003), 1)


@pytest.mark.parametrize("case", order.SMALL_CASES, ids=str)
def test_small_call(row, case):
    x = case.array()
    times = map(timing.microseconds, (case.call(x), cupy_call(case, x)))
    row(case, "order_small").update(
        zip(("native", "cupy"), (round(each, 1) for each in times), strict=True)
    )
