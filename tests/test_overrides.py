"""Where each name leads once the overrides are on, and what stays with stock CuPy."""

import inspect
import logging
import pickle
import pkgutil
import threading

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._dispatch.tally import counting_calls
from cupyx_accel._overrides import patches
from cupyx_accel._overrides.quirks import result_order
from cupyx_accel._runtime.stock import stock_cupy, stock_cupy_is_wanted
from tests.commands import python
from tests.reference import REDUCTIONS, assert_right, sample
from tests.reports import lines_of, table_of

cupy = pytest.importorskip("cupy")
special = pytest.importorskip("cupyx.scipy.special")

METHODS = "sum prod min max ptp argmin argmax mean var std any all cumsum cumprod".split()  # noqa: SIM905
FUNCTIONS = [
    *(name for name in REDUCTIONS if name != "logsumexp"),
    *("cumsum", "cumprod", "nancumsum", "nancumprod"),
]
UFUNC_METHODS = [
    ("add", "reduce", "sum"),
    ("multiply", "reduce", "prod"),
    ("minimum", "reduce", "min"),
    ("maximum", "reduce", "max"),
    ("logaddexp", "reduce", "logsumexp"),
    ("logical_and", "reduce", "all"),
    ("logical_or", "reduce", "any"),
    ("fmin", "reduce", "nanmin"),
    ("fmax", "reduce", "nanmax"),
    ("add", "accumulate", "cumsum"),
    ("multiply", "accumulate", "cumprod"),
    ("minimum", "accumulate", "cummin"),
    ("maximum", "accumulate", "cummax"),
    ("logaddexp", "accumulate", "logcumsumexp"),
]
SHAPE = (6, 5)
VALUES = sample("sum", SHAPE, "f4")
MASK = VALUES > -1


@pytest.fixture(autouse=True)
def _uninstall_afterwards():
    yield
    ca.uninstall()


@pytest.fixture
def tally():
    with ca.overrides(), counting_calls() as tally:
        yield tally


@pytest.fixture
def spy(monkeypatch):
    """Puts a recorder in the place of a stock function, and then turns the overrides on."""
    calls = []

    def original(*args, **kwargs):
        calls.append((args, kwargs, stock_cupy_is_wanted()))
        return "stock"

    def watch(owner, name):
        monkeypatch.setattr(owner, name, original)
        ca.install()
        return calls

    yield watch
    ca.uninstall()


def rows(tally):
    return [line.split(None, 3) for line in lines_of(tally)]


def namespaces():
    return [dict(vars(owner)) for owner in (cupy, cupy.ndarray, special, np)]


def changed_since(before):
    return [
        name
        for old, new in zip(before, namespaces(), strict=True)
        for name in old.keys() | new.keys()
        if old.get(name) is not new.get(name)
    ]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_spelling_reaches_the_dispatcher(native, tally, name):
    values = sample(name, SHAPE, "f4")
    x = native.array(values)
    results = [getattr(module, name)(x, axis=1) for module in (cupy, np)]
    results += [getattr(x, name)(1)] if name in METHODS else []
    assert rows(tally) == [[name, "native", str(len(results))]]
    for result in results:
        assert type(result) is cupy.ndarray
        assert_right(name, native.get(result), values, 1)


@pytest.mark.parametrize("module", [cupy, np], ids=["cupy", "numpy"])
@pytest.mark.parametrize(("ufunc", "method", "function"), UFUNC_METHODS)
def test_ufunc_methods_reach_the_dispatcher(native, tally, module, ufunc, method, function):
    values = sample(function, SHAPE, "f4")
    call = getattr(getattr(module, ufunc), method)
    assert_right(function, native.get(call(native.array(values), axis=1)), values, 1)
    assert rows(tally) == [[function, "native", "1"]]


BEYOND_STOCK = {
    "amax": lambda x, m: np.amax(x, 1),
    "amin": lambda x, m: np.amin(x, 1),
    "cumulative_sum": lambda x, m: np.cumulative_sum(x, axis=1, include_initial=True),
    "cumulative_prod": lambda x, m: np.cumulative_prod(x, axis=1),
    "sum where": lambda x, m: np.sum(x, where=m),
    "method initial": lambda x, m: x.sum(1, None, None, True, 2.5),
    "max where": lambda x, m: np.max(x, 1, where=m, initial=0),
    "mean where": lambda x, m: x.mean(1, where=m),
    "any where": lambda x, m: np.any(x, 1, where=m),
    "correction": lambda x, m: np.var(x, 1, correction=1),
    "count keepdims": lambda x, m: np.count_nonzero(x, 1, keepdims=True),
    "add default axis": lambda x, m: np.add.reduce(x),
    "add where": lambda x, m: np.add.reduce(x, None, where=m),
    "maximum default axis": lambda x, m: np.maximum.reduce(x),
    "maximum dtype": lambda x, m: np.maximum.reduce(x, 1, "f8"),
    "maximum in place": lambda x, m: np.maximum.accumulate(x, 1, out=x),
    "maximum over a tuple": lambda x, m: np.maximum.accumulate(x, (1,)),
    "add over a tuple": lambda x, m: np.add.accumulate(x, (1,)),
    "maximum of a vector": lambda x, m: np.maximum.accumulate(x[0], None),
    "absent arguments": lambda x, m: np.sum(x, 1, keepdims=np._NoValue, initial=np._NoValue),
    "logaddexp default axis": lambda x, m: np.logaddexp.accumulate(x),
    "logaddexp where": lambda x, m: np.logaddexp.reduce(x, 1, where=m),
    "logaddexp initial": lambda x, m: np.logaddexp.reduce(x, 1, initial=1.5),
    "logaddexp of bool": lambda x, m: np.logaddexp.accumulate(m, 1),
    "logical initial": lambda x, m: np.logical_and.reduce(m, 1, bool, initial=False),
}


@pytest.mark.parametrize("case", BEYOND_STOCK)
def test_numpy_arguments_work(native, tally, case):
    if case.startswith("cumulative") and not (hasattr(np, case) and hasattr(cupy, case)):
        pytest.skip(f"this NumPy or CuPy has no {case}")
    call = BEYOND_STOCK[case]
    got, expected = call(native.array(VALUES), native.array(MASK)), call(VALUES.copy(), MASK)
    tolerance = 2e-3 if expected.dtype == np.float16 else 1e-5
    np.testing.assert_allclose(native.get(got), expected, tolerance, strict=True)
    assert [row[1:] for row in rows(tally)] == [["native", "1"]]


@pytest.mark.parametrize(
    ("given", "dtype"), [("f4", "i4"), ("f8", "u1"), ("f4", "?"), ("i4", "f4")]
)
@pytest.mark.parametrize("name", ["fmin", "fmax", "minimum", "maximum"])
def test_an_extreme_in_another_kind_of_dtype(native, tally, name, given, dtype):
    values, reduce = np.array([[3, 5, 4], [0, 2, 1]], given), getattr(np, name).reduce
    got = native.get(reduce(native.array(values), 1, dtype))
    np.testing.assert_array_equal(got, reduce(values, 1, dtype), strict=True)


def test_logsumexp_reaches_the_dispatcher(native, tally):
    assert_right("logsumexp", native.get(special.logsumexp(native.array(VALUES), [1])), VALUES, 1)
    assert rows(tally) == [["logsumexp", "native", "1"]]


def test_cupys_positional_orders_are_kept(native, tally):
    x, out = native.array(VALUES), native.array(np.zeros(6, "i8"))
    assert x.argmax(1, out) is out
    np.testing.assert_array_equal(native.get(out), VALUES.argmax(1))
    assert cupy.argmin(x, 1, None, out) is out
    np.testing.assert_array_equal(native.get(out), VALUES.argmin(1))
    assert_right("var", native.get(x.var(1, None, None, 1, True)), VALUES, 1, ddof=1, keepdims=True)
    assert {row[1] for row in rows(tally)} == {"native"}


def test_add_accumulate_flattens_as_in_stock_cupy(native, tally):
    assert_right("cumsum", native.get(cupy.add.accumulate(native.array(VALUES), None)), VALUES)


@pytest.mark.parametrize("keyword", ["dtype", "out"])
def test_default_declines_what_its_logsumexp_lacks(native, tally, keyword):
    option = {keyword: "f4" if keyword == "dtype" else native.array(VALUES[0])}
    with ca.accelerators("default"):
        got = np.logaddexp.reduce(native.array(VALUES), **option)
    assert_right("logsumexp", native.get(got), VALUES, 0)
    assert rows(tally) == [["logsumexp", "native", "1"]]


def test_a_list_of_axes_and_the_array_by_keyword(native, tally):
    assert_right("sum", native.get(cupy.sum(a=native.array(VALUES), axis=[0, 1])), VALUES)
    assert rows(tally) == [["sum", "native", "1"]]


def test_nanargmax_gives_minus_one_for_all_nan(native, tally):
    x = native.array([[np.nan, np.nan], [np.nan, 1]], "f4")
    assert native.get(cupy.nanargmax(x, axis=1)).tolist() == [-1, 1]


def test_a_scan_is_computed_in_the_dtype_of_out(native, tally):
    out = native.array([0, 0, 0], "i4")
    assert cupy.cumsum(native.array([0.75, 1.75, 2.75], "f4"), 0, "f8", out) is out
    assert native.get(out).tolist() == [0, 1, 3]


@pytest.mark.parametrize("name", ["sum", "cumsum"])
def test_new_results_are_in_c_order_and_out_is_left_as_it_is(emulator, tally, name):
    values = sample(name, (3, 4, 5), "f4")
    x = emulator.to_device(values).T
    result = getattr(cupy, name)(x, axis=1)
    assert (result.flags.c_contiguous, emulator.launches) == (True, 1)
    assert_right(name, emulator.to_host(result), values.T, 1)
    out = cupy.ndarray(result.shape, "f4", order="F")
    assert getattr(cupy, name)(x, axis=1, out=out) is out


def empty(shape=SHAPE, dtype="f4"):
    return cupy.ndarray(shape, dtype)


LEFT_TO_STOCK = {
    "tuple-axis argmax": ("argmax", lambda: ((empty(),), {"axis": (0, 1)}), "several axes"),
    "index dtype": ("argmin", lambda: ((empty(), 0, "i4"), {}), "dtype for indices"),
    "integer mean": ("mean", lambda: ((empty(), 0, "i4"), {}), "float64"),
    "integer variance": ("var", lambda: ((empty(),), {"dtype": "i4"}), "ignores dtype"),
    "wider nanvar": ("nanvar", lambda: ((empty(),), {"dtype": "f8"}), "ignores dtype"),
    "variance out": ("var", lambda: ((empty(),), {"out": empty((), "f8")}), "out of another"),
    "unsigned out": ("sum", lambda: ((empty(3, "i8"),), {"out": empty((), "u8")}), "kind of"),
    "unflattened out": ("cumsum", lambda: ((empty(),), {"out": empty()}), "out has shape"),
    "empty max": ("max", lambda: ((empty((0, 0)), 0), {}), "no identity"),
    "range as axis": ("sum", lambda: ((empty(), range(2)), {}), "axis must be"),
    "unknown keyword": ("sum", lambda: ((empty(),), {"novelty": 1}), "novelty"),
    "subclass": ("sum", lambda: ((empty().view(type=Subclass),), {}), "subclass"),
}


class Subclass(cupy.ndarray):
    pass


@pytest.mark.parametrize("case", LEFT_TO_STOCK)
def test_what_we_do_not_understand_goes_to_the_original_untouched(emulator, spy, case):
    name, arguments, reason = LEFT_TO_STOCK[case]
    calls, (args, kwargs) = spy(cupy, name), arguments()
    with counting_calls() as tally:
        assert getattr(cupy, name)(*args, **kwargs) == "stock"
    [(seen_args, seen_kwargs, wanted_stock)] = calls
    assert list(map(id, seen_args)) == list(map(id, args))
    assert {key: id(seen_kwargs[key]) for key in seen_kwargs} == {k: id(kwargs[k]) for k in kwargs}
    assert wanted_stock
    assert emulator.launches == 0
    [line] = lines_of(tally)
    assert line.split()[:4] == [name, "stock", "CuPy", "1"]
    assert reason in line


def test_other_objects_go_to_the_original_with_the_overrides_still_in_force(spy):
    calls = spy(cupy, "sum")
    assert cupy.sum([1, 2], 0) == "stock"
    assert calls == [(([1, 2], 0), {}, False)]


def test_the_default_back_end_reaches_the_original_once(emulator, spy):
    calls = spy(cupy, "count_nonzero")
    with ca.accelerators("default"), counting_calls() as tally:
        assert ca.count_nonzero(empty()) == "stock"
    assert len(calls) == 1
    assert rows(tally) == [["count_nonzero", "default", "1", "it is first in the priority list"]]


def test_the_report_gives_the_refusals_that_led_to_stock_cupy(emulator, spy):
    spy(cupy, "sum")
    with ca.accelerators("numpy", "default"), counting_calls() as tally:
        ca.sum(empty())
    assert rows(tally) == [["sum", "default", "1", "numpy declined: it takes only host arrays"]]


def test_methods_step_aside_while_stock_cupy_is_wanted(emulator, spy):
    spy(cupy.ndarray, "mean")
    with stock_cupy():
        assert empty().mean() == "stock"


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: np.sum(empty(), where=empty(7, "?")), ValueError, "where has shape"),
        (lambda: np.maximum.reduce(empty(), axis=2), np.exceptions.AxisError, "out of bounds"),
        (lambda: np.logical_or.reduce(empty(), dtype="f4"), TypeError, "must be bool"),
        (lambda: np.maximum.accumulate(empty(), axis=None), ValueError, "one axis"),
        (lambda: np.logaddexp.accumulate(empty(), axis=(0, 1)), ValueError, "one axis"),
        (lambda: np.minimum.accumulate(empty(())), TypeError, "0-d"),
    ],
)
def test_a_bad_call_that_only_we_could_take_gets_our_error(emulator, tally, call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_failure_while_running_is_not_hidden(emulator, spy):
    def fail(*arguments):
        raise ValueError("the launch failed")

    calls, emulator.launch = spy(cupy, "sum"), fail
    with pytest.raises(ValueError, match="the launch failed"):
        cupy.sum(empty(), 1)
    assert calls == []


def test_a_bad_priority_list_is_not_hidden(emulator, spy, monkeypatch):
    spy(cupy, "sum")
    with ca.accelerators("numpy", strict=True), pytest.raises(ca.DeclinedError):
        cupy.sum(empty())
    monkeypatch.setenv("CUPYX_ACCELERATORS", "nonesuch")
    with pytest.raises(ValueError, match="unknown accelerator"):
        cupy.sum(empty())


def test_numpy_arrays_are_never_affected(tally):
    assert np.sum(VALUES) == VALUES.sum() == np.add.reduce(VALUES, None) == cupy.sum(VALUES)
    assert table_of(tally) == "cupyx_accel: no call reached the package"


def test_uninstalling_restores_the_very_same_objects():
    before = namespaces()
    ca.install()
    installed = namespaces()
    assert {"sum", "nanvar", "logaddexp", "logsumexp"} <= set(changed_since(before))
    ca.install()
    assert changed_since(installed) == []
    ca.uninstall()
    assert changed_since(before) == []
    ca.uninstall()
    assert changed_since(before) == []


def test_contexts_nest_and_leave_an_installation_alone():
    stock = cupy.sum
    with ca.overrides():
        with pytest.raises(KeyError), ca.overrides():
            raise KeyError
        assert cupy.sum is not stock
    assert cupy.sum is stock
    with ca.overrides():
        ca.install()
    with ca.overrides():
        pass
    assert cupy.sum is not stock
    with ca.overrides():
        ca.uninstall()
        assert cupy.sum is stock


def test_contexts_may_end_in_any_order():
    stock, first, second = cupy.sum, ca.overrides(), ca.overrides()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert cupy.sum is not stock
    second.__exit__(None, None, None)
    assert cupy.sum is stock


def test_other_threads_are_overridden_and_counted(native, tally):
    x = native.array(VALUES)
    threads = [threading.Thread(target=x.sum, args=[1]) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert rows(tally) == [["sum", "native", "4"]]


def test_a_kept_reference_is_stock_again_after_uninstalling(emulator, spy):
    spy(cupy, "sum")
    kept = cupy.sum
    ca.uninstall()
    assert kept(empty()) == "stock"


def test_names_for_one_object_still_are():
    def aliases():
        return [
            {frozenset(n for n in space if space[n] is each) for each in space.values()}
            for space in map(vars, (cupy, special))
        ]

    before, stock = aliases(), cupy.amax
    ca.install()
    assert all(now >= old for now, old in zip(aliases(), before, strict=True))  # some are added
    assert cupy.max is cupy.amax is not stock


def test_overrides_keep_their_names_documentation_and_signatures():
    def descriptions():
        functions = cupy.max, cupy.nanvar, special.logsumexp
        others = cupy.add, cupy.add.reduce, cupy.ndarray.sum
        named = [(each.__name__, each.__doc__) for each in functions + others]
        return named, list(map(inspect.signature, functions))

    before = descriptions()
    ca.install()
    assert descriptions() == before


@pytest.fixture(params=["pickle", "cloudpickle"])
def dumps(request):
    return pytest.importorskip(request.param).dumps


def overridden_paths():
    modules = cupy, cupy.linalg, special, pytest.importorskip("cupyx.scipy.stats")
    prefixes = {cupy.ndarray: "cupy:ndarray."} | {each: f"{each.__name__}:" for each in modules}
    with ca.overrides():
        public = [each for each in patches.in_force if each.owner in prefixes]
    known = [each for each in public if hasattr(each.owner, each.name)]
    paths = [prefixes[each.owner] + each.name for each in known if not isinstance(each.value, type)]
    return paths + [f"cupy:{ufunc}.{method}" for ufunc, method, _ in UFUNC_METHODS]


def test_every_override_loads_as_what_then_has_its_name(dumps):
    paths = overridden_paths()
    stock = list(map(pkgutil.resolve_name, paths))
    with ca.overrides():
        overrides = list(map(pkgutil.resolve_name, paths))
        pickled = dumps(overrides)
        assert pickle.loads(pickled) == overrides != stock
    assert pickle.loads(pickled) == stock
    assert b"cupyx_accel" not in pickled


def test_a_function_pickles_on_either_side_of_the_switch(dumps):
    paths = [path for path in overridden_paths() if "ndarray" not in path]
    stock = list(map(pkgutil.resolve_name, paths))
    with ca.overrides():
        kept = list(map(pkgutil.resolve_name, paths))
        dumps(stock)  # not loaded: a copy of a stock ufunc unloads the kernels of the original
        assert pickle.loads(dumps(stock[0])) is stock[0]
    assert pickle.loads(dumps(kept)) == stock


@pytest.mark.parametrize("method", ["at", "outer", "reduceat"])
def test_the_other_methods_of_a_ufunc_pickle(dumps, method):
    with ca.overrides():
        pickled = dumps(getattr(cupy.add, method))
    assert pickle.loads(pickled) == getattr(cupy.add, method)


def test_an_overridden_ufunc_is_still_that_ufunc():
    class Recorder:
        def __cupy_override_elementwise_kernel__(self, kernel, *args, **kwargs):
            return kernel, args[1:], kwargs

    stock = cupy.maximum
    ca.install()
    assert isinstance(cupy.maximum, cupy.ufunc)
    assert cupy.maximum(Recorder(), 2, dtype="f") == (stock, (2,), {"dtype": "f"})
    for field in ("name", "__name__", "nin", "nout", "types", "_ops", "_preamble", "_scatter_op"):
        assert getattr(cupy.maximum, field) == getattr(stock, field)


def test_each_new_plan_is_logged_once(native, tally, caplog):
    x = native.array(VALUES)
    with caplog.at_level(logging.DEBUG, "cupyx_accel"):
        x.sum(1), x.sum(1)
    [message] = caplog.messages
    assert "sum of float32[6, 5]" in message
    assert "native" in message


def test_the_steps_of_a_call_are_not_counted(ours):
    with counting_calls() as tally:
        ours.call(ca.nanargmax, ours.array(VALUES), 1, ours.array([0] * 6))
    assert rows(tally) == [["nanargmax", ours.backend, "1"]]


def test_counting_ends_with_its_context():
    ca.sum(VALUES)
    with counting_calls() as tally:
        ca.sum(VALUES)
    ca.sum(VALUES)
    assert rows(tally) == [["sum", "numpy", "1"]]


def test_xarray_imported_first_reaches_the_dispatcher(native, monkeypatch):
    xarray = pytest.importorskip("xarray")
    # xarray probes for `imag`, which CuPy fills with zeros in a way that the emulator cannot.
    monkeypatch.setattr(cupy.ndarray, "imag", None)
    values = sample("nanmean", SHAPE, "f4")
    field = xarray.DataArray(native.array(values), dims=("place", "time"))
    with ca.overrides(), counting_calls() as tally:
        for name in ("mean", "std", "max"):
            assert_right(f"nan{name}", native.get(getattr(field, name)("time").data), values, 1)
    assert rows(tally) == [[name, "native", "1"] for name in ("nanmax", "nanmean", "nanstd")]


def test_importing_changes_nothing_and_the_ipython_extension_switches():
    pytest.importorskip("IPython")
    done = python(
        "-c",
        "import sys, cupyx_accel\n"
        "assert not {'cupy', 'dask'} & set(sys.modules)\n"
        "import cupy\n"
        "from IPython.core.interactiveshell import InteractiveShell\n"
        "from traitlets.config import Config\n"
        "shell = InteractiveShell(config=Config(HistoryManager=Config(enabled=False)))\n"
        "for magic in 'load_ext', 'unload_ext':\n"
        "    shell.run_line_magic(magic, 'cupyx_accel')\n"
        "    print('sum' in vars(cupy.ndarray))\n",
    )
    assert done.stdout.split() == ["True", "False"], done.stderr


def test_without_cupy_installing_does_nothing():
    done = python(
        "-c",
        "import sys; sys.modules['cupy'] = None\n"
        "import cupyx_accel as ca\n"
        "with ca.overrides(): print(ca.sum([1, 2]))\n",
    )
    assert done.stdout == "3\n", done.stderr


@pytest.mark.parametrize(("name", "order"), [("CUB", "K"), ("CUTENSOR", "C")])
def test_only_cub_makes_cupy_keep_a_fortran_order(emulator, monkeypatch, name, order):
    core = emulator.cupy._core._accelerator
    accelerators = [getattr(core, f"ACCELERATOR_{name}")]
    monkeypatch.setattr(core, "get_reduction_accelerators", lambda: accelerators)
    x = emulator.to_device(np.ones((4, 3, 128), "f4")).T
    assert result_order("sum", x, 0) == order
