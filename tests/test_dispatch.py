"""The priority list, `explain`, and what importing and `info` do."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._backends.base import Installation, Plan
from cupyx_accel._backends.registry import BACKENDS
from cupyx_accel._model.requests.reduce import ReduceRequest
from tests import commands

BUILT_IN = [
    "native",
    "cub_device",
    "cub_block",
    "cutensor",
    "cublaslt",
    "default",
    "onednn",
    "numpy",
]
WITHOUT_CUPY = "import sys; sys.modules['cupy'] = None\n"


@pytest.fixture
def install(monkeypatch):
    """Everything counts as installed, but for the names that this is called with."""

    def install(*absent):
        for name, backend in BACKENDS.items():
            found = Installation(problem=f"install {name}") if name in absent else Installation("1")
            monkeypatch.setitem(vars(backend), "installation", found)

    monkeypatch.setattr("cupyx_accel._backends.cutensor.binding.ReductionPlan", lambda *_: None)
    install()
    return install


def first(count=1):
    return ca.get_accelerators()[:count]


def python(code, **variables):
    done = commands.python("-c", code, **variables)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_built_in_order(install):
    assert ca.get_accelerators() == BUILT_IN


def test_the_variable_ignores_case_and_spaces(install, monkeypatch):
    monkeypatch.setenv("CUPYX_ACCELERATORS", " cuTENSOR , CUB,,cub_block")
    assert first(4) == ["cutensor", "cub_device", "cub_block", "native"]


def test_each_level_replaces_the_names_of_the_one_below(install, monkeypatch):
    monkeypatch.setenv("CUPYX_ACCELERATORS", "cutensor")
    ca.set_accelerators("default")
    assert first(2) == ["default", "native"]
    with ca.accelerators("cub_block"):
        with ca.accelerators("cudnn"):
            assert first(2) == ["cudnn", "native"]
        with ca.accelerators():
            assert ca.get_accelerators() == BUILT_IN
        assert first(2) == ["cub_block", "native"]
    ca.set_accelerators()
    assert first(2) == ["cutensor", "native"]


def test_a_context_is_local_to_its_thread(install):
    with ca.accelerators("default"), ThreadPoolExecutor(1) as pool:
        assert pool.submit(first).result() == ["native"]


def test_a_context_is_local_to_its_task(install):
    async def within(name):
        with ca.accelerators(name):
            await asyncio.sleep(0)
            return first()

    async def both():
        return await asyncio.gather(within("default"), within("cutensor"))

    assert asyncio.run(both()) == [["default"], ["cutensor"]]


@pytest.mark.parametrize("ask", [ca.set_accelerators, ca.accelerators])
def test_bad_names_raise_at_once_and_change_nothing(install, ask):
    install("cutensor")
    with pytest.raises(ValueError, match=r"'cuda'.*native, cub_device.*cub"):
        ask("default", "cuda")
    with pytest.raises(TypeError, match="string"):
        ask(["default"])
    with pytest.raises(ca.UnavailableError, match="install cutensor"):
        ask("default", "cutensor")
    assert ca.get_accelerators() == [name for name in BUILT_IN if name != "cutensor"]


def test_an_unknown_name_in_the_variable(monkeypatch):
    monkeypatch.setenv("CUPYX_ACCELERATORS", "cuda")
    with pytest.raises(ValueError, match="'cuda' in CUPYX_ACCELERATORS"):
        ca.sum([1])


def test_an_absent_name_in_the_variable_fails_only_its_kind_of_array(
    emulator, install, monkeypatch
):
    install("cutensor")
    monkeypatch.setenv("CUPYX_ACCELERATORS", "native,cutensor")
    assert ca.sum([1, 2]) == 3
    with pytest.raises(ca.UnavailableError, match="install cutensor"):
        ca.sum(emulator.to_device([1, 2]))


def test_what_both_decline_still_reaches_native(emulator, install):
    x = emulator.to_device(np.ones((3, 4), "f4"))
    with ca.accelerators("cutensor", "default"):
        assert ca.explain(ca.sum, x, axis=0).accelerator == "cutensor"
        assert ca.explain(ca.max, x, axis=0).accelerator == "default"
        record = ca.explain(ca.logcumsumexp, x, axis=1)
    assert (record.accelerator, list(record.declined)) == ("native", ["cutensor", "default"])
    assert "default declined: CuPy has no logcumsumexp" in str(record)
    assert record.strategy in str(record)


def test_strict_raises_with_the_reason(emulator):
    with ca.accelerators("cub_device", strict=True):
        with pytest.raises(ca.DeclinedError, match="accumulate in float16"):
            ca.sum(emulator.to_device(np.ones(3, "f2")))
        with pytest.raises(ca.DeclinedError, match="only CuPy arrays"):
            ca.sum([1])


def test_a_plan_is_not_reused_under_another_priority(emulator):
    x = emulator.to_device(np.ones(3, "f2"))
    ca.sum(x)
    with ca.accelerators("cub_device", strict=True), pytest.raises(ca.DeclinedError):
        ca.sum(x)


def test_a_failure_while_running_is_not_hidden(emulator, monkeypatch):
    def fail(*arrays):
        raise RuntimeError("the library broke")

    monkeypatch.setitem(
        BACKENDS["cub_device"].planners, ReduceRequest, lambda _: Plan("", lambda: fail)
    )
    with ca.accelerators("cub_device"), pytest.raises(RuntimeError, match="the library broke"):
        ca.sum(emulator.to_device([1.0]))


@pytest.mark.parametrize("function", [ca.sum, ca.nanargmax, ca.cumsum])
def test_explain_runs_and_compiles_nothing(emulator, function):
    x, out = (
        emulator.to_device([[1.0], [2.0]]),
        emulator.to_device([[7], [7]] if function is ca.cumsum else [7]),
    )
    assert ca.explain(function, x, 0, out=out).accelerator == "native"
    assert (emulator.launches, len(emulator._kernels)) == (0, 0)


def test_explain_says_what_is_not_accelerated():
    assert "not accelerated" in str(ca.explain(np.sum, [1]))
    with pytest.raises(TypeError, match="callable"):
        ca.explain("sum", [1])


def test_a_new_plan_is_logged_once(caplog):
    with caplog.at_level(logging.DEBUG, "cupyx_accel"):
        for _ in range(2):
            ca.sum(np.ones((3, 1, 4, 1, 5)), axis=2)
    assert len(caplog.messages) == 1
    assert "numpy" in caplog.text


def test_importing_and_host_calls_load_no_optional_library():
    # Some wheels have a module imported whenever Python starts.
    code = "import sys; old = {*sys.modules}; import cupyx_accel as ca; ca.sum([1]); "
    code += "print(*{*sys.modules} - old)"
    loaded = {name.split(".")[0] for name in python(code, CUPYX_ACCELERATORS="cutensor").split()}
    assert not loaded & {"cupy", "cuda", "cudnn", "dask", "scipy", "ml_dtypes"}


def test_without_cupy():
    code = (
        WITHOUT_CUPY
        + "import cupyx_accel as ca; print(ca.cumsum([1, 2]), ca.get_accelerators()[-1:])"
    )
    assert python(code, CUPYX_ACCELERATORS="cub") == "[1 3] ['numpy']\n"


@pytest.mark.parametrize("prelude", ["", WITHOUT_CUPY])
def test_info(prelude):
    code = prelude + "from cupyx_accel._cli import main; main(['info'])"
    lines = python(code, CUPYX_ACCELERATORS="numpy").splitlines()
    report = dict(line.split(maxsplit=1) for line in lines if " " in line.strip())
    assert set(report) >= {"device:", *BACKENDS}
    assert report["order:"].startswith("numpy")
    assert report["numpy"] == f"NumPy {np.__version__}"
    if prelude:
        assert "install cupy-cuda12x" in report["native"]


def test_an_empty_cupy_accelerators_leaves_default_its_plain_kernel():
    pytest.importorskip("cupy")
    code = """
import cupy, cupyx_accel as ca
from cupy._core import _accelerator
ca.set_accelerators("default")
print(_accelerator.get_routine_accelerators() + _accelerator.get_reduction_accelerators())
"""
    assert python(code, CUPY_ACCELERATORS="") == "[]\n"
    assert python(code, CUPY_ACCELERATORS="cub") != "[]\n"


@pytest.mark.gpu
def test_default_follows_cupys_own_accelerators():
    # CUB adds float16 in float16, where the plain kernel uses float32, so this sum can overflow.
    code = """
import cupy, cupyx_accel as ca
ca.set_accelerators("default")
x = cupy.zeros(3, "f2")
x[0], x[1], x[2] = 60000, 60000, -60000
print(float(ca.sum(x)), float(cupy.sum(x)))
"""
    assert python(code, CUPY_ACCELERATORS="") == "60000.0 60000.0\n"
    assert python(code, CUPY_ACCELERATORS="cub") == "inf inf\n"
