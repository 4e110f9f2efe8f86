"""What each library takes and declines, asked of real CuPy arrays but no GPU."""

import itertools

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._backends.base import Installation
from cupyx_accel._backends.cutensor.stages import plan_stages
from cupyx_accel._backends.registry import BACKENDS
from cupyx_accel._model.layout import Axis, count
from cupyx_accel._ops.registry import REDUCTIONS
from tests.layouts import VIEWS
from tests.reference import REDUCTIONS as REDUCTIONS_OF_CUPY
from tests.unbacked import unbacked


@pytest.fixture(autouse=True)
def with_cutensor(emulator, monkeypatch):
    """Its plans are made without the library."""
    monkeypatch.setitem(vars(BACKENDS["cutensor"]), "installation", Installation("2"))
    monkeypatch.setattr("cupyx_accel._backends.cutensor.binding.ReductionPlan", lambda *_: None)


def takes(backend, function, x, **options):
    with ca.accelerators(backend, strict=True):
        return ca.explain(getattr(ca, function), x, **options).accelerator == backend


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(4000, 400, 400), (1, 1, 1), (5, 1, 3), (2, 3, 1_000_003)])
def test_what_each_library_must_take(shape, dtype):
    x = unbacked(shape, dtype)
    for axis in (None, 2, (1, 2)):
        assert takes("cub_device", "sum", x, axis=axis)
        assert takes("cub_block", "sum", x, axis=axis)
    for size in (1, 2, 3):
        for axes in itertools.combinations(range(3), size):
            assert takes("cutensor", "sum", x, axis=axes)


INTEGERS, REALS, COMPLEX = "i1 u1 i4 i8 u8 ", "f4 f8 ", "c8 c16 "
NUMBERS = f"{INTEGERS} f2 {REALS} {COMPLEX}"
EVERY_REDUCTION = " ".join(name for name in REDUCTIONS if "ptp" not in name)
IN_CUPY = " ".join(name for name in REDUCTIONS_OF_CUPY if "ptp" not in name)
TRAILING, ANY_AXES = [None, 2, (1, 2)], [None, 0, 1, 2, (0, 2)]

# Elsewhere a library that declines only skips a test. Here are the functions, dtypes and axes that
# each takes of a contiguous array.
TAKEN = [
    ("cub_device", "sum", f"i8 u8 {REALS} {COMPLEX}", TRAILING),
    ("cub_device", "prod", "i8 u8", TRAILING),
    ("cub_device", "mean", REALS + COMPLEX, TRAILING),
    ("cub_device", "min max", f"? {NUMBERS}", TRAILING),
    ("cub_device", "any all", "?", TRAILING),
    ("cub_device", "argmin argmax cumsum cumprod nancumsum nancumprod", INTEGERS, [None]),
    ("cub_block", EVERY_REDUCTION, f"? {NUMBERS}", [None, 2]),
    ("cub_block", "sum ptp", NUMBERS, [*TRAILING, (0, 2)]),
    ("cutensor", "sum mean", REALS + COMPLEX, ANY_AXES),
    ("default", f"{IN_CUPY} cumsum cumprod nancumsum nancumprod", f"? {NUMBERS}", [None, 0, 2]),
    ("default", "sum ptp", NUMBERS, ANY_AXES),
]


@pytest.mark.parametrize(
    ("backend", "functions", "dtypes", "axes"), TAKEN, ids=lambda v: str(v)[:12]
)
def test_the_functions_and_dtypes_that_each_library_takes(backend, functions, dtypes, axes):
    for function, dtype, axis in itertools.product(functions.split(), dtypes.split(), axes):
        assert takes(backend, function, unbacked((14, 23, 52), dtype), axis=axis)


@pytest.mark.parametrize(
    ("backend", "views", "axis"),
    [
        ("cub_device", "plain fortran rotated offset", None),
        ("cub_device", "fortran", 0),
        ("cub_block", " ".join(VIEWS), None),
        ("cub_block", "offset cropped stepped upside_down mirrored", 2),
        ("cutensor", "plain fortran rotated stepped", 1),
        ("default", " ".join(VIEWS), 1),
    ],
)
def test_the_views_that_each_library_takes(backend, views, axis):
    for view in views.split():
        assert takes(backend, "sum", VIEWS[view](unbacked((14, 23, 52))), axis=axis)


@pytest.mark.parametrize("backend", ["cub_device", "cub_block", "cutensor", "default"])
def test_the_options_that_each_library_takes(backend):
    x, out = unbacked((14, 52)), unbacked((14,), "f2")
    for options in ({"keepdims": True}, {"dtype": "f4"}, {"out": out}, {"out": x[:, 0]}):
        assert takes(backend, "sum", x, axis=1, **options)
    if backend in ("cub_block", "default"):
        assert takes(backend, "sum", x, dtype="f8")
        assert takes(backend, "var", x, ddof=1)
        assert takes(backend, "logsumexp", x, b=x, return_sign=True)
    if backend == "cub_block":
        assert takes(backend, "max", x, where=unbacked((52,), "?"), initial=0)
        assert takes(backend, "var", x, mean=x[0])


@pytest.mark.parametrize(
    ("backend", "function", "dtype", "view", "options", "reason"),
    [
        ("cub_device", "sum", "f2", "plain", {}, "float16"),
        ("cub_device", "prod", "f4", "plain", {}, "could overflow"),
        ("cutensor", "prod", "f8", "plain", {}, "could overflow"),
        ("cub_device", "sum", "i4", "plain", {}, "cannot cast"),
        ("cub_device", "sum", "f4", "plain", {"axis": 0}, "fastest"),
        ("cub_device", "sum", "f4", "mirrored", {}, "contiguous"),
        ("cub_device", "sum", "f4", "plain", {"initial": 1}, "initial="),
        ("cub_device", "nansum", "f4", "plain", {}, "NaN"),
        ("cub_device", "argmax", "f4", "plain", {}, "several NaNs"),
        ("cub_device", "argmax", "i4", "plain", {"axis": 1}, "the whole"),
        ("cub_device", "cumsum", "f4", "plain", {}, "other bits"),
        ("cub_device", "cumsum", "i4", "plain", {"axis": 0}, "whole array"),
        ("cub_block", "sum", "f4", "plain", {"axis": 0}, "coalesce"),
        ("cub_block", "cumsum", "f4", "plain", {}, "no cumsum"),
        ("cutensor", "sum", "f2", "plain", {}, "half precision"),
        ("cutensor", "sum", "i8", "plain", {}, "int64"),
        ("cutensor", "sum", "f4", "plain", {"axis": ()}, "an axis"),
        ("cutensor", "sum", "f4", "mirrored", {}, "positive strides"),
        ("cutensor", "sum", "f4", "offset", {}, "multiple of 16 bytes"),
        ("cutensor", "sum", "f4", "cropped", {}, "multiple of 16 bytes"),
        ("cutensor", "max", "f4", "plain", {}, "NaN"),
        ("default", "sum", "f4", "plain", {"where": False}, "where="),
        ("default", "cumsum", "f4", "plain", {"reverse": True}, "reverse="),
        ("default", "count_nonzero", "f4", "plain", {"keepdims": True}, "keepdims="),
    ],
)
def test_reasons(backend, function, dtype, view, options, reason):
    with pytest.raises(ca.DeclinedError, match=f"{backend} declined: .*{reason}"):
        takes(backend, function, VIEWS[view](unbacked((6, 8), dtype)), **options)


def test_cub_device_declines_sizes_beyond_an_int():
    assert takes("cub_device", "cumsum", unbacked((2**31 - 1,), "i8"))
    for function in ("sum", "cumsum"):
        with pytest.raises(ca.DeclinedError, match="2\\^31"):
            takes("cub_device", function, unbacked((2**31,), "i8"))


@pytest.mark.parametrize("axes", [(0,), (1,), (2,), (0, 2), (0, 1, 2)])
def test_cutensors_stages_add_every_element_once(axes):
    x = np.random.default_rng(0).integers(100, size=(23, 4, 50))
    expected = x.sum(axes)
    output_steps = iter(stride // 8 for stride in np.atleast_1d(expected).strides)
    every = [
        Axis(n, (x.strides[i] // 8, 0 if i in axes else next(output_steps)))
        for i, n in enumerate(x.shape)
    ]
    kept, reduced = (
        tuple(a for i, a in enumerate(every) if (i in axes) == want) for want in (False, True)
    )

    def view(buffer, walk, operand):
        strides = [8 * axis.strides[operand] for axis in walk]
        return np.ndarray([axis.extent for axis in walk], "i8", buffer, 0, strides)

    source = x.reshape(-1)
    for stage in plan_stages(kept, reduced, longest=5):
        target = np.full(stage.size, 10**9)
        for step in stage.steps:
            assert count(step.reduced) <= 5
            terms = view(source[step.offset :], step.kept + step.reduced, 0)
            sums = view(target, step.kept, 1)
            sums[...] = terms.reshape(*sums.shape, -1).sum(-1) + sums * step.accumulates
        source = target
    np.testing.assert_array_equal(source, expected.reshape(-1))
