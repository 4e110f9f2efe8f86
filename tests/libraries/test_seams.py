"""When libraries are patched and restored, and what happens if one is not as we expect."""

import importlib
import inspect
import io
import pickle
import sys
import textwrap
import types
import warnings

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._overrides import patches
from cupyx_accel._overrides.libraries import LIBRARIES
from cupyx_accel._overrides.libraries.seams import check_no_options, diverted
from cupyx_accel._overrides.switch import unpatched_seams
from tests.commands import python

pytest.importorskip("cupy")


def state_of(module):
    """Every object that a patch could change: the module's, and its classes' and functions'."""
    members = [each for each in vars(module).values() if inspect.isclass(each)]
    functions = [each for each in vars(module).values() if inspect.isfunction(each)]
    spaces = [dict(vars(each)) for each in (module, *members, *functions)]
    spaces += [{"code": each.__code__, "defaults": each.__kwdefaults__} for each in functions]
    return [{name: id(value) for name, value in space.items()} for space in spaces]


@pytest.mark.parametrize("name", [name for modules in LIBRARIES.values() for name in modules])
def test_each_seam_fits_and_is_restored(name):
    module = pytest.importorskip(name)
    if name == "sklearn.utils._array_api" and not hasattr(module, "_nanmin"):
        pytest.skip("this scikit-learn calls CuPy's own functions")
    before, finders = state_of(module), list(sys.meta_path)
    with ca.overrides():
        assert unpatched_seams() == []
        assert state_of(module) != before
    assert (state_of(module), sys.meta_path) == (before, finders)


def test_a_patched_function_is_still_itself():
    function = pytest.importorskip("scipy.special").logsumexp
    before = inspect.signature(function), function.__doc__, function([1.0, 2.0])
    with ca.overrides():
        assert (inspect.signature(function), function.__doc__, function([1.0, 2.0])) == before
        assert pickle.loads(pickle.dumps(function)) is function


def test_libraries_imported_after_install_are_patched_and_restored():
    for name in ("array_api_compat", "sklearn", "xarray"):
        pytest.importorskip(name)
    code = """
        import sys, cupy, cupyx_accel as ca
        stock, names = (cupy.sum, cupy.linalg.norm), set(vars(cupy))
        ca.install()
        added = set(vars(cupy)) - names - {"ReductionKernel"}
        libraries = "xarray flox sklearn array_api_compat scipy cupyx.scipy"
        assert not set(libraries.split()) & set(sys.modules)

        import array_api_compat.cupy as own, scipy.special, xarray.computation.weighted as weighted
        import sklearn.externals.array_api_compat.cupy as copy
        assert type(own.__loader__) is type(own.__spec__.loader) is type(ca.__loader__)
        patched = lambda: [
            hasattr(each, "__wrapped__")
            for each in (scipy.special.softmax, weighted.Weighted._weighted_sum)
        ]
        for _ in range(2):
            assert patched() == [True, True]
            for xp in own, copy:
                assert (xp.sum, xp.linalg.norm) == (cupy.sum, cupy.linalg.norm) != stock
            ca.uninstall()
            assert patched() == [False, False]
            for xp in own, copy:
                assert (xp.sum, xp.linalg.norm) == stock
                assert not added & {*vars(xp), *getattr(xp, "__all__", ())}
            ca.install()
    """
    done = python("-c", textwrap.dedent(code))
    assert done.returncode == 0, done.stderr


@pytest.fixture(params=["", "sklearn.externals.", "scipy._lib.", "scipy._external."])
def namespaces(request):
    """It goes before `compare`, or they would keep the emulator's stand-ins for good."""
    return [
        pytest.importorskip(f"{request.param}array_api_compat.{xp}") for xp in ("cupy", "numpy")
    ]


def test_array_api_compat_imported_first_reaches_the_kernels(namespaces, compare):
    xp, numpy = namespaces

    def calls(xp):
        return lambda x: (xp.count_nonzero(x), xp.nanmax(x), xp.linalg.norm(x))

    rows = compare(calls(xp), numpy.arange(6.0), reference=calls(numpy))
    assert rows == [f"{name} native 1" for name in ("count_nonzero", "nanmax", "vector_norm")]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda patch, owner: patch.delattr(owner, "_weighted_var"), "has no _weighted_var"),
        (
            lambda patch, owner: patch.setattr(owner, "_weighted_var", lambda self, novelty: 0),
            "it has no parameter da",
        ),
    ],
)
def test_a_function_that_has_changed_is_left_alone_and_reported(monkeypatch, change, reason):
    weighted = pytest.importorskip("xarray.computation.weighted").Weighted
    change(monkeypatch, weighted)
    before, printed = dict(vars(weighted)), io.StringIO()
    with ca.report(printed):
        assert vars(weighted).get("_weighted_var") is before.get("_weighted_var")
        assert vars(weighted)["_weighted_sum"] is not before["_weighted_sum"]
    [_, note] = printed.getvalue().splitlines()
    assert note.startswith("xarray.computation.weighted.Weighted._weighted_var is not patched")
    assert reason in note


@pytest.fixture(params=["f", "Owner.f"])
def divert(request):
    """Gives `divert(parameters, attempt)`, which returns a library's function with our attempt."""

    def divert(parameters, attempt):
        module, definition = types.ModuleType("library"), f"def f({parameters}): return 'theirs'"
        exec(f"{definition}\nclass Owner:\n    {definition}", vars(module))
        patches.apply(module, diverted("title", {request.param: attempt}))
        return patches.require(module, request.param)

    with ca.overrides():
        yield divert


@pytest.mark.parametrize(
    ("parameters", "args", "kwargs", "expected"),
    [
        ("a, axis=0, old=None", (1, 2), {}, (1, 2)),
        ("a, axis=7", (1,), {}, (1, 7)),
        ("a", (1,), {}, (1, 0)),
        ("axis, a", (2, 1), {}, (1, 2)),
        ("a, /, *, axis=0", (1,), {"axis": 2}, (1, 2)),
        ("a, novelty=None, axis=0", (1, None, 2), {}, (1, 2)),
        ("a, novelty=None, axis=0", (1, True), {}, "theirs"),
        ("a, axis=0, *, novelty=None", (1,), {"novelty": 2}, "theirs"),
        ("a, axis=0, **kwargs", (1,), {"novelty": 2}, "theirs"),
        ("a, *more", (1, 2), {}, "theirs"),
        ("data, axis=0", (1, 2), {}, "theirs"),
    ],
)
def test_a_seam_depends_only_on_the_arguments_that_it_uses(
    divert, parameters, args, kwargs, expected
):
    function = divert(parameters, lambda a, axis=0, old=None: (a, axis))
    assert function(*args, **kwargs) == expected


@pytest.mark.parametrize(("args", "kwargs"), [((), {}), ((1, 2), {}), ((1,), {"a": 1})])
def test_a_call_that_does_not_bind_gets_the_librarys_error(divert, args, kwargs):
    with pytest.raises(TypeError, match=r"f\(\) (missing|takes|got multiple)"):
        divert("a", lambda a: "ours")(*args, **kwargs)


def test_an_attempt_with_open_keywords_judges_new_ones_itself(divert):
    function = divert("a, *, novelty=None", lambda a, **others: check_no_options(others) or "ours")
    assert (function(1), function(1, novelty=2)) == ("ours", "theirs")


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are evaluated at once")
def test_lazy_annotations_are_not_evaluated(divert):
    assert divert("a: OnlyForTypeCheckers", lambda a: "ours")(1) == "ours"


def test_a_check_that_fails_in_any_way_only_loses_its_seam():
    module = types.ModuleType("library")
    seams = {
        "failing": lambda module: 1 / 0,
        "partly": lambda module: [(module, "half", 1), (int, "immutable", 1)],
        "sound": lambda module: [(module, "whole", 1)],
    }
    with ca.overrides():
        patches.apply(module, seams)
        assert [name for name, _ in unpatched_seams()] == ["library.failing", "library.partly"]
        assert (hasattr(module, "half"), module.whole) == (False, 1)


@pytest.mark.parametrize(("name", "function"), [("special", "softmax"), ("stats", "zscore")])
def test_a_module_that_another_thread_is_still_importing(monkeypatch, name, function):
    module = pytest.importorskip(f"cupyx.scipy.{name}")
    monkeypatch.delattr(module, function)
    with ca.overrides():
        assert unpatched_seams() == [
            (f"{module.__name__}.{function}", f"{module.__name__} has no {function}")
        ]


def test_a_module_that_has_moved_is_reported(monkeypatch):
    pytest.importorskip("xarray")
    monkeypatch.setitem(LIBRARIES["xarray"], "xarray.core.gone", None)
    with ca.overrides():
        assert unpatched_seams() == [("xarray.core.gone", "this version has no such module")]


def test_info_says_which_libraries_are_patched(monkeypatch, capsys):
    from cupyx_accel._cli import main

    xarray, scipy = pytest.importorskip("xarray"), pytest.importorskip("scipy")
    monkeypatch.delattr(importlib.import_module("scipy.special._logsumexp"), "softmax")
    main(["info"])
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert f"xarray {xarray.__version__} patched" in lines
    module = "scipy.special._logsumexp"
    assert (
        f"scipy {scipy.__version__} {module}.softmax is not patched: {module} has no softmax"
        in lines
    )
    assert f"cupy {sys.modules['cupy'].__version__} patched" in lines


@pytest.mark.parametrize(
    ("module", "name", "lost"),
    [
        ("cupy._math.misc", "_dot_kernel", "cupy.convolve"),
        ("cupy._core.fusion", "_FusionHistory", "cupy.fuse"),
        ("cupy._core.fusion", "_FusionVarArray", "cupy.fuse"),
        ("cupy", "nanargmax", "cupy.nanargmax"),
        ("cupy", "roll", "cupy.roll"),
    ],
)
def test_a_name_that_cupy_has_moved_costs_only_its_override(
    monkeypatch, capsys, module, name, lost
):
    import cupy

    from cupyx_accel._cli import main

    monkeypatch.delattr(importlib.import_module(module), name)
    with ca.overrides():
        assert [name for name, _ in unpatched_seams()] == [lost]
        assert hasattr(cupy.sum, "explain_override")
    main(["info"])
    assert f"{lost} is not patched: " in capsys.readouterr().out


def test_a_ufunc_that_is_not_cupys_own_is_left_alone(monkeypatch):
    import cupy

    monkeypatch.setattr(cupy, "fmax", np.fmax)
    with ca.overrides():
        assert not unpatched_seams()
        assert cupy.fmax is np.fmax


@pytest.mark.parametrize(
    "call",
    [lambda a: a.groupby("x").reduce, lambda a: a.to_dataset(name="a").groupby("x").reduce],
)
def test_xarrays_warnings_name_the_users_line(call):
    xarray = pytest.importorskip("xarray")
    from xarray.core.utils import emit_user_level_warning

    # As one of xarray's own, which finds the user's line by walking up the stack.
    namespace = {"warn": emit_user_level_warning}
    exec(
        compile("f = lambda a, axis: warn('mind') or a.sum(axis)", xarray.__file__, "exec"),
        namespace,
    )
    with ca.overrides(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call(xarray.DataArray([1.0, 2.0], {"x": [0, 0]}))(namespace["f"])
    assert {each.filename for each in caught if str(each.message) == "mind"} == {__file__}
