"""When libraries are patched and restored, and what happens if one is not as we expect."""

import importlib
import inspect
import io
import pickle
import sys
import textwrap

import pytest

import cupyx_accel as ca
from cupyx_accel._overrides.libraries import LIBRARIES
from cupyx_accel._overrides.libraries.seams import check_no_options, divert_method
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
            "_weighted_var has another signature",
        ),
    ],
)
def test_a_module_that_has_changed_is_left_alone_and_reported(monkeypatch, change, reason):
    module = pytest.importorskip("xarray.computation.weighted")
    change(monkeypatch, module.Weighted)
    before, printed = state_of(module), io.StringIO()
    with ca.report(printed):
        assert state_of(module) == before
    [_, note] = printed.getvalue().splitlines()
    assert note.startswith("xarray.computation.weighted is not patched: Weighted")
    assert reason in note


def test_a_keyword_more_in_a_seam_goes_to_the_original():
    class Library:
        def reduce(self, a, *, novelty=None, **kwargs):
            return "theirs"

    def attempt(self, a, **kwargs):
        check_no_options(kwargs)
        return "ours"

    override = divert_method(Library, "reduce", "title", attempt).value
    with ca.overrides():
        assert (override(None, 1), override(None, 1, novelty=2)) == ("ours", "theirs")


@pytest.mark.parametrize(("name", "function"), [("special", "softmax"), ("stats", "zscore")])
def test_a_module_that_another_thread_is_still_importing(monkeypatch, name, function):
    module = pytest.importorskip(f"cupyx.scipy.{name}")
    monkeypatch.delattr(module, function)
    with ca.overrides():
        assert (module.__name__, f"{module.__name__} has no {function}") in unpatched_seams()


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
    assert f"scipy {scipy.__version__} {module} is not patched: {module} has no softmax" in lines
