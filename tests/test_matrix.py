"""Every record in the registry, with every option in its signature, on every executor.

Nothing here lists the functions, so a new record is tested as soon as it is registered. It needs an
entry in `BY_HAND` only if NumPy has neither its name nor, for a `nan` form, its plain form's.
"""

import functools
import inspect
import warnings

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._ops.registry import REDUCTIONS, SCANS
from tests.chunked import chunks_for
from tests.conftest import machine_for
from tests.reference import sample

RECORDS = REDUCTIONS | SCANS
SHAPE = (24, 40)
# The mask and the NaNs leave nothing of the first chunk.
CHUNKS = ((4, 11, 9), (16, 24))
CORNER = np.s_[:4, :16]


def logsumexp(x, b=1, return_sign=False):
    total = np.sum(b * np.exp(x * 1.0))
    return (np.log(abs(total)), np.sign(total)) if return_sign else np.log(total)


BY_HAND = {
    "minmax": lambda x: (x.min(), x.max()),
    "meanvar": lambda x, dtype=None, ddof=0: (x.mean(dtype=dtype), x.var(dtype=dtype, ddof=ddof)),
    "logsumexp": logsumexp,
    "cummin": np.minimum.accumulate,
    "cummax": np.maximum.accumulate,
    "logcumsumexp": np.logaddexp.accumulate,
    "cumulative_sum": np.cumsum,  # NumPy 2.0 lacks these two
    "cumulative_prod": np.cumprod,
}
IDENTITIES = {"sum": 0, "prod": 1, "min": np.inf, "max": -np.inf, "logsumexp": -np.inf}


def of_slice(name, x, **options):
    if name in BY_HAND or hasattr(np, name):
        return (BY_HAND.get(name) or getattr(np, name))(x, **options)
    assert name.startswith("nan"), f"{name} needs an entry in BY_HAND"
    return of_slice(name.removeprefix("nan"), x[x == x], **options)


def scanned(name, x, reverse=False, exclusive=False, include_initial=False, **options):
    step = -1 if reverse else 1
    results = of_slice(name, x[::step], **options)
    if exclusive or include_initial:
        results = np.insert(results, 0, IDENTITIES[SCANS[name].name])[: len(x) + include_initial]
    return results[::step]


def expected_of(name, x, axis, keepdims=False, **options):
    """Return the results as a tuple, worked out by NumPy for one slice at a time."""
    function, found = scanned if name in SCANS else of_slice, []
    for index in range(x.shape[1 - axis]):
        own = {
            key: np.broadcast_to(value, x.shape).take(index, 1 - axis) if np.ndim(value) else value
            for key, value in options.items()
        }
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            found.append(as_tuple(function(name, x.take(index, 1 - axis), **own)))
    results = (np.stack(each, 0 if axis else -1) for each in zip(*found, strict=True))
    return tuple(np.expand_dims(each, axis) if keepdims else each for each in results)


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def values_for(name, dtype="f8"):
    x = sample(name, SHAPE, dtype)
    if RECORDS[name].skips_nan and x.dtype.kind in "fc":
        x[CORNER] = np.nan
    return x


def option_values(name):
    """Return a value for each option. All differ from the default in some result."""
    mask = sample("sum", SHAPE, "?", seed=1)
    mask[CORNER] = False
    return {
        "dtype": np.dtype("f4"),
        "out": True,  # made when the result's shape is known
        "keepdims": True,
        "initial": -3.5 if "min" in name else 3.5,
        "where": mask,
        "ddof": 1.5,
        "correction": 2,
        "mean": sample("sum", (1, SHAPE[1]), "f8", seed=2),
        "b": sample("sum", SHAPE, "f8", seed=3),
        "return_sign": True,
        "reverse": True,
        "exclusive": True,
        "include_initial": True,
    }


def option_names(name):
    _, *others = inspect.signature(getattr(ca, name)).parameters
    return [option for option in others if option != "axis"]


def options_for(name, chosen):
    if "where" in chosen and not RECORDS[name].has_identity:
        chosen = [*chosen, "initial"]
    return {option: option_values(name)[option] for option in chosen}


def all_options_for(name):
    return options_for(name, [each for each in option_names(name) if each != "correction"])


def assert_equal(got, expected):
    for each, wanted in zip(as_tuple(got), expected, strict=True):
        if wanted.dtype.kind in "fc":
            # Of NumPy's own rounding in chains of 40, for values of about 1.
            tolerance = 100 * np.finfo(wanted.dtype).eps
            np.testing.assert_allclose(each, wanted, tolerance, tolerance, strict=True)
        else:
            np.testing.assert_array_equal(each, wanted, strict=True)


def check_eagerly(machine, name, x, axis, out=False, **options):
    expected = expected_of(name, x, axis, **options)
    function = getattr(ca, name)
    if out:
        out = machine.array(np.full_like(expected[0], 7))
        function = functools.partial(function, out=out)
    assert_equal(machine.run(function, x, axis=axis, **options), expected)
    if out is not False:
        assert_equal(machine.get(out), expected)


def check_lazily(chunks, name, x, axis, out=False, **options):
    """Dask has no `out`."""
    placed = {
        key: chunks.place(value) if np.ndim(value) else value for key, value in options.items()
    }
    got = chunks.get(getattr(ca, name)(chunks.array(x, CHUNKS), axis=axis, **placed))
    assert_equal(got, expected_of(name, x, axis, **options))


@pytest.fixture
def check(request):
    if request.param.startswith("dask"):
        return functools.partial(check_lazily, chunks_for(request, request.param.split()[1]))
    return functools.partial(check_eagerly, machine_for(request))


def on(*executors):
    marks = {"native": pytest.mark.gpu, "dask cupy": pytest.mark.gpu}
    params = [pytest.param(each, marks=marks.get(each, ())) for each in executors]
    return pytest.mark.parametrize("check", params, indirect=True)


@pytest.mark.cover(share=0.5)
@on("host", "emulator", "native", "dask numpy", "dask cupy")
@pytest.mark.parametrize("name", RECORDS)
def test_with_no_option(check, name):
    check(name, values_for(name), 1)


@pytest.mark.cover(share=0.5)
@on("host", "emulator", "native", "dask numpy", "dask cupy")
@pytest.mark.parametrize("name", RECORDS)
def test_with_all_options_at_once(check, name):
    check(name, values_for(name), 0, **all_options_for(name))


# Most options make a kernel of their own, which is too slow to build for the emulator.
@on("host", "native", "dask numpy")
@pytest.mark.parametrize(
    ("name", "option"), [(name, option) for name in RECORDS for option in option_names(name)]
)
def test_with_each_option_alone(check, name, option):
    options = options_for(name, [option])
    check(name, values_for(name), 0, **options)


def one_of_each_class(records):
    return {type(record): name for name, record in reversed(records.items())}.values()


@pytest.mark.cover(share=0.5)
@on("dask emulator", "dask cupy")
@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *((name, "f4") for name in REDUCTIONS),
        *((name, "c8") for name in one_of_each_class(REDUCTIONS | SCANS)),
        *((name, "i1") for name in one_of_each_class(REDUCTIONS)),
    ],
)
def test_the_partial_states_of_kernels_merge(check, name, dtype):
    check(name, values_for(name, dtype), 0)


@on("dask emulator", "dask cupy")
@pytest.mark.parametrize("name", ["sum", "nanmax", "nanmean", "std", "logsumexp", "logcumsumexp"])
def test_options_meet_the_partial_states_of_kernels(check, name):
    check(name, values_for(name), 0, **all_options_for(name))
