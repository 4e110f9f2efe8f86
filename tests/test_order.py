"""Scans keep their order for an operator that does not commute, and reductions refuse one.

The probe composes affine maps on uint32, exactly. Its scales are odd, so no element is forgotten.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._dispatch import operands
from cupyx_accel._dispatch.choice import choose
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._kernels.common import source
from cupyx_accel._model.cuda_types import Cost, CudaOp
from cupyx_accel._model.dtypes import UINT32, UINT64
from cupyx_accel._model.formula import FormulaBuilder
from cupyx_accel._model.operators import Options, ResolvedDtypes, ScanReducer
from cupyx_accel._model.requests.reduce import ReduceRequest
from cupyx_accel._model.requests.scan import ScanRequest
from cupyx_accel._ops.precision import scan_states
from cupyx_accel._runtime import compiler
from tests.chunked import chunks_for
from tests.layouts import VIEWS
from tests.unbacked import launches_of, unbacked

HEADER = "tests/affine.cuh"


def composed(earlier, later):
    return later[0] * earlier[0], later[0] * earlier[1] + later[1]


@dataclass(frozen=True)
class Compose(ScanReducer):
    """The kernels take a scale and a shift, and give both."""

    commutes = False

    def cuda(self, fold, usage):
        return CudaOp("Compose", HEADER, 8, Cost.LIGHT, fold.operands)

    def state_dtypes(self, element):
        return (UINT64,)

    # Scans on the host and under Dask have one input and one output, so there a map is one word.

    def merge(self, earlier, later):
        return (joined(*composed(halves(earlier[0]), halves(later[0]))),)

    def identity(self, dtype):
        return 1 << 32

    def accumulate(self, values, out, element):
        out[...] = values
        scan_states(self.merge, (out,))

    def partial(self, chunk):
        raise AssertionError("only scans may take it")


def halves(words):
    return (words >> 32).astype("u4"), words.astype("u4")


def joined(scales, shifts):
    return scales.astype("u8") << 32 | shifts


def formula_of(*dtypes):
    builder, resolved = FormulaBuilder(), ResolvedDtypes(dtypes[0], dtypes)
    inputs = tuple(map(builder.input, dtypes))
    return builder.formula(*Compose("compose", None).results(inputs, None, resolved, Options()))


def request_for(kind, arrays, axes, **flags):
    keys = (operands.fingerprint(operands.as_array_or_lazy(array, "a")) for array in arrays)
    specs = tuple(operands.describe(key, "a") for key in keys)
    formula = formula_of(*(spec.dtype for spec in specs))
    return kind("compose", formula, specs, specs[0].shape, axes, **flags)


def choice_for(backend, request):
    with ca.accelerators(backend, strict=True):
        return choose(request, current_priority())


@pytest.fixture(autouse=True)
def _with_our_header(monkeypatch):
    headers = {**source.headers(), HEADER: Path(__file__).with_name("affine.cuh").read_text()}
    monkeypatch.setattr(source, "headers", lambda: headers)


def maps(shape):
    scales, shifts = np.random.default_rng(0).integers(2**32, size=(2, *shape), dtype=UINT32)
    return scales | 1, shifts


def one_by_one(scales, shifts, axis, reverse=False, exclusive=False):
    """Return the scan by its definition."""
    step = -1 if reverse else 1
    results = np.empty((2, *scales.shape), UINT32)
    sources = np.moveaxis(np.stack([scales, shifts]), axis + 1, 0)[::step]
    state = np.ones_like(sources[0, 0]), np.zeros_like(sources[0, 0])
    with np.errstate(over="ignore"):
        for element, target in zip(sources, np.moveaxis(results, axis + 1, 0)[::step], strict=True):
            before, state = state, composed(state, element)
            target[...] = before if exclusive else state
    return results


def check_kernel(native, shape, axis, strategy, views=("plain", "plain"), **flags):
    pairs = list(zip(map(VIEWS.get, views), maps(shape), strict=True))
    arrays = [view(native.array(stored)) for view, stored in pairs]
    plan = choice_for("native", request_for(ScanRequest, arrays, (axis,), **flags)).plan
    assert strategy in plan.strategy
    expected = one_by_one(*(view(stored) for view, stored in pairs), axis, **flags)
    np.testing.assert_array_equal(native.get(plan.runner()(None, *arrays)), expected, strict=True)


def test_the_probe_tells_one_order_from_another():
    scales, shifts = maps((2,))
    assert one_by_one(scales, shifts, 0)[1, -1] != one_by_one(scales, shifts, 0, True)[1, 0]


@pytest.mark.cover(2)
@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(
    ("shape", "axis", "strategy"),
    [
        ((13, 3001), 0, "whole scans"),
        ((700, 37), 1, "tiles"),
        ((3, 9001), 1, "tree"),
        ((5001, 3), 0, "tree"),
        ((901, 200), 0, "tree"),  # in strips
    ],
)
def test_kernels_keep_the_order(native, shape, axis, strategy, reverse, exclusive):
    check_kernel(native, shape, axis, strategy, reverse=reverse, exclusive=exclusive)


@pytest.mark.cover(2)
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("radix", [2, 4])
@pytest.mark.parametrize("shape", [(90_001,), (30_001, 3), (2501, 200)])
def test_a_deep_look_back_keeps_the_order(native, monkeypatch, shape, radix, reverse):
    monkeypatch.setattr("cupyx_accel._kernels.common.tuning.MAX_RADIX", radix)
    check_kernel(native, shape, 0, f"radix {radix}", reverse=reverse)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("views", [("upside_down", "mirrored"), ("plain", "fortran")])
def test_the_inputs_may_lie_in_different_orders(native, views, axis):
    check_kernel(native, (301, 301), axis, "tiles", views)


@pytest.mark.parametrize("shape", [(13, 3001), (90_001,)])
def test_nvrtc_compiles_scans_of_several_operands(emulator, monkeypatch, shape):
    arrays = [unbacked(shape, UINT32)] * 2
    request = request_for(ScanRequest, arrays, (0,))
    (launch,) = launches_of(monkeypatch, lambda: choice_for("native", request).plan.prepare())
    assert compiler.compile_program(launch.program, 90).startswith(b"\x7fELF")


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("executor", ["host", "dask"])
def test_the_host_and_dask_keep_the_order(request, executor, axis, reverse, exclusive):
    flags, (scales, shifts) = {"reverse": reverse, "exclusive": exclusive}, maps((23, 17))
    words = joined(scales, shifts)
    if executor == "host":
        plan = choice_for("numpy", request_for(ScanRequest, [words], (axis,), **flags)).plan
        got = plan.runner()(None, words)
    else:
        chunks = chunks_for(request, "numpy")
        lazy = chunks.array(words, 5)
        runner = pytest.importorskip("cupyx_accel._dask").lazy_runner
        got = chunks.get(runner(request_for(ScanRequest, [lazy], (axis,), **flags))(None, lazy))
    np.testing.assert_array_equal(halves(got), one_by_one(scales, shifts, axis, **flags))


@pytest.mark.parametrize("axes", [(0,), (1,), (0, 1)])
@pytest.mark.parametrize("shape", [(5, 7), (5000, 7000)])
@pytest.mark.parametrize("backend", ["native", "cub_block"])
def test_reduction_kernels_refuse_it(emulator, backend, shape, axes):
    request = request_for(ReduceRequest, [unbacked(shape, UINT32)] * 2, axes)
    with pytest.raises(ca.DeclinedError, match=f"{backend} declined: .* does not commute"):
        choice_for(backend, request)
