"""Every ufunc that `fuse` follows, against NumPy's, on all pairs of special values."""

import itertools

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._ops.elementwise import COMPLEX_UFUNCS, UFUNCS
from tests.formulas import HOST, as_tuple, assert_like, check
from tests.unbacked import launches_of, refusal_of, unbacked

special = pytest.importorskip("scipy.special")
bfloat16 = pytest.importorskip("ml_dtypes").bfloat16

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

ALL = [getattr(np, name, None) or getattr(special, name) for name in UFUNCS]
DTYPES = [
    *map(np.dtype, ["?", "i1", "u2", "i4", "i8", "u8", "f2", "f4", "f8", "c8", "c16", bfloat16])
]
# NumPy's sign for a tie of zeros depends on the CPU. And only bfloat16's `sign` keeps that of -0.
TIES = (np.minimum, np.maximum, np.fmin, np.fmax)


def values_of(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        some = [low, low + 1, -9, -2, -1, 0, 1, 2, 3, 7, 8, 12, 31, 32, 63, 64, high - 1, high]
        return np.array([each for each in some if each >= low], dtype)
    if dtype.kind == "c":
        parts = [-2.5, -0.75, -0.0, 0.0, 0.5, 3]
        return np.array(
            [*itertools.starmap(complex, itertools.product(parts, parts)), np.nan], dtype
        )
    limits = np.finfo("f2" if dtype == bfloat16 else dtype)
    sizes = [0, limits.smallest_subnormal, 1e-3, 0.5, 1, 1.5, 2, 2.5, 3, 50, limits.max, np.inf]
    return np.array([*sizes, *(-float(size) for size in sizes), np.nan]).astype(dtype)


def pairs_of(first, second):
    return [grid.ravel() for grid in np.meshgrid(values_of(first), values_of(second))]


def applied(ufunc, x, y):
    if ufunc is np.power and y.dtype.kind == "i":
        y = y & 127  # NumPy raises for a negative one
    if ufunc is np.reciprocal and x.dtype.kind in "biu":
        x = x | True  # for 0, NumPy casts an infinity
    return ufunc(*(x, y)[: ufunc.nin])


def table(x, y, candidates=ALL):
    """Return the ufuncs that take these arrays, and a function that gives all their results."""

    def takes(ufunc):
        try:
            applied(ufunc, x, y)
        except TypeError:
            return False
        return "c" not in (x.dtype.kind, y.dtype.kind) or ufunc.__name__ in COMPLEX_UFUNCS

    ufuncs = tuple(filter(takes, candidates))
    return ufuncs, lambda x, y: tuple(applied(ufunc, x, y) for ufunc in ufuncs)


def assert_as_numpy(ufunc, got, wanted):
    name, dtype = ufunc.__name__, wanted.dtype
    if dtype.kind in "biu":
        assert_like(got, wanted, name=name)
        return
    limits = np.finfo("f4" if dtype == bfloat16 else dtype)
    epsilon = 2**-7 if dtype == bfloat16 else float(limits.eps)
    # CUDA's functions are within 5 ulp, and NumPy's within 4. A complex one chains several.
    rtol = epsilon * (1 if dtype.itemsize == 2 else 64 if dtype.kind == "c" else 9)
    if dtype.kind == "c":  # which part is not finite is not promised
        got, wanted = (np.where(np.isfinite(each), each, np.nan) for each in (got, wanted))
    may_cancel = dtype.kind == "c" or ufunc in (np.logaddexp, np.logaddexp2)
    atol = 2 * (epsilon if may_cancel else float(limits.smallest_subnormal))
    assert_like(got, wanted, (rtol, atol), name)
    if dtype.kind != "c" and ufunc not in TIES and (ufunc is not np.sign or dtype != bfloat16):
        zeros = (wanted == 0) & (got == 0)
        np.testing.assert_array_equal(np.signbit(got[zeros]), np.signbit(wanted[zeros]), name)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_ufunc_on_special_values(native, dtype):
    x, y = pairs_of(dtype, dtype)
    ufuncs, failures = table(x, y)[0], []
    # The time to compile a kernel grows with the square of its results.
    for some in (ufuncs[start::3] for start in range(3)):
        function = table(x, y, some)[1]
        for each in zip(some, native.run(ca.fuse(function), x, y), function(x, y), strict=True):
            try:
                assert_as_numpy(*each)
            except AssertionError as error:
                failures.append(str(error))
    assert len(ufuncs) > 35
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("dtype", ["i1", "f4", "c8"])
def test_nvrtc_takes_every_ufunc(emulator, monkeypatch, dtype):
    fused = ca.fuse(table(*pairs_of(np.dtype(dtype), np.dtype(dtype)))[1])
    launches = launches_of(monkeypatch, lambda: fused(unbacked((), dtype), unbacked((), dtype)))
    assert {refusal_of(launch.program, 90) for launch in launches} == {None}


def outcome(function, *args):
    try:
        return function(*args)
    except (TypeError, OverflowError, ValueError) as error:
        return next(
            base for base in (TypeError, OverflowError, ValueError) if isinstance(error, base)
        )


SCALARS = [True, 2, -3, 300, 2**63, 0.5, 2.0, 1e300, 1j, np.int8(3), np.uint64(2), np.float32(1.5)]
SCALARS += [np.float64(2), np.float16(3), np.complex64(2j)]
OPERATIONS = {
    "add": lambda x, y: x + y,
    "subtract": lambda x, y: y - x,
    "divide": lambda x, y: x / y,
    "floor_divide": lambda x, y: x // y,
    "power": lambda x, y: x**y,
    "less": lambda x, y: y < x,
    "equal": lambda x, y: x == y,
    "and": lambda x, y: x & y,
    "shift": lambda x, y: x << y,
    "logical_or": lambda x, y: np.logical_or(x, y),
    "maximum": lambda x, y: np.maximum(x, y),
    "clip": lambda x, y: np.clip(x, 1, y),
    "where": lambda x, y: np.where(x == 1, x, y),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_promotion_and_its_errors_are_numpys(name):
    operation, failures = OPERATIONS[name], []
    arrays = [np.array([1, 2, 5]).astype(dtype) for dtype in DTYPES]
    for x, y in itertools.product(arrays, [*arrays, *SCALARS]):
        wanted = outcome(operation, x, y)
        forms = [(ca.fuse(operation), x, y)]
        if not isinstance(y, np.ndarray):
            forms.append((ca.fuse(lambda x, y=y: operation(x, y)), x))
        for got in (outcome(*form) for form in forms):
            try:
                if isinstance(wanted, type) or isinstance(got, type):
                    assert got is wanted
                else:
                    assert_like(got, wanted)
            except AssertionError:
                failures.append(f"{x.dtype} and {y!r}: {got!r}, not {wanted!r}")
    assert not failures, "\n".join(failures)


def test_integers_of_mixed_sign_compare_exactly(native):
    def compare(x, y):
        return x < y, y <= x, x == y, y != x, x > 2**63, y >= -1, x + y

    check(native, compare, *pairs_of(np.dtype("i8"), np.dtype("u8")))


def test_casts_between_all_dtypes(native):
    x = np.array([0, 1, 2.5, 100.75, 127])
    check(
        native,
        lambda x: tuple(x.astype(a).real.astype(b) for a in DTYPES[::2] for b in DTYPES[1::3]),
        x,
    )


def test_constant_powers(native):
    powers = (0, 1, 2, 3, 7, 16, 17, -1, -2, 0.5, 2.0, 1.5)
    x = np.array([-3, -0.0, 0, 0.3, 1.7, np.inf, np.nan], "f4")
    check(native, lambda x: tuple(x**power for power in powers), x)


def test_cupys_ufuncs_lead_to_numpys():
    cupy = pytest.importorskip("cupy")
    scipy_on_gpu = pytest.importorskip("cupyx.scipy.special")
    x, y = np.array([0.25, 0.5]), np.array([2, 3], "i4")
    for ufunc in ALL:
        theirs = getattr(
            cupy if hasattr(np, ufunc.__name__) else scipy_on_gpu, ufunc.__name__, None
        )
        for arrays in (x, x), (y, y), (x, y):
            wanted = outcome(ufunc, *arrays[: ufunc.nin])
            if theirs is not None and wanted is not TypeError:
                got = HOST.run(ca.fuse(lambda *arrays, f=theirs: f(*arrays)), *arrays[: ufunc.nin])
                assert_like(*as_tuple(got), wanted, name=ufunc.__name__)


@pytest.mark.parametrize(
    "name", ["exp", "sinh", "cosh", "tanh", "sin", "cos", "tan", "sqrt", "log"]
)
def test_complex_functions_of_infinities(native, name):
    """C99 leaves the signs of these zeros and infinities open."""
    parts = [0, 1, -2, np.inf, -np.inf, np.nan]
    z = np.array([complex(re, im) for re in parts for im in parts])
    got = native.get(ca.fuse(lambda z: getattr(np, name)(z))(native.array(z)))
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(z)
    np.testing.assert_allclose(abs(got.view("f8")), abs(expected.view("f8")), 1e-14)


def test_complex_arithmetic_of_infinities(native):
    parts = [0, 1, -2, 0.5, 3, np.inf, -np.inf, np.nan]
    z = np.array([complex(re, im) for re in parts for im in parts])
    x, y = (grid.ravel() for grid in np.meshgrid(z, z))

    def arithmetic(x, y):
        return x * y, x / y, x**y

    with np.errstate(all="ignore"):
        expected = np.array(arithmetic(x, y)).view("f8")
    got = np.array(native.run(ca.fuse(arithmetic), x, y)).view("f8")
    np.testing.assert_allclose(abs(got), abs(expected), 1e-14, 1e-12)


def test_negative_powers_of_integers_are_truncated(native):
    bases, powers = np.array([[1, -1, -1, 2, -3], [-1, -1, -2, -1, -2]], "i4")
    got = ca.fuse(lambda a, b: a**b)(native.array(bases), native.array(powers))
    assert native.get(got).tolist() == [1, -1, 1, 0, 0]
