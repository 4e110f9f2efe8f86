"""Promises about native plans for an H100, checked without running them."""

import functools
import re

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._runtime import compiler
from tests import routes
from tests.families import FAMILIES
from tests.unbacked import launches_of, unbacked

WIDTHS = [1, 2, 3, 5, 8, 16, 33, 64, 65, 100, 129, 257, 1000, 4097, 70_001, 2**20, 2**21 + 1]
WIDTHS += [2**22 + 2**18, 2**24 - 1, 2**26]


@pytest.fixture
def plan(emulator, monkeypatch):
    emulator.multiprocessors = 132
    return lambda call, **options: launches_of(monkeypatch, call, **options)


def shapes(size):
    return [((size // width, width), axis) for width in WIDTHS for axis in (0, 1)]


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "c16"])
@pytest.mark.parametrize(
    "function", ["sum", "argmax", "meanvar", "cummax", "cumsum", "logcumsumexp"]
)
def test_scratch_is_small(plan, function, dtype):
    for shape, axis in shapes(2**28):
        x, results = unbacked(shape, dtype), []
        (launch,) = plan(lambda: results.append(getattr(ca, function)(x, axis)))  # noqa: B023
        allowed = 0.05 * results[0].nbytes if "cum" in function else 0.01 * x.nbytes
        assert launch.scratch_bytes + launch.zeroed_bytes <= allowed + 2**22, (shape, axis)


@pytest.mark.parametrize(("function", "kernels"), [("sum", 3), ("var", 3), ("cumsum", 3)])
def test_all_contiguous_matrices_share_a_few_kernels(plan, function, kernels):
    calls = [
        functools.partial(
            getattr(ca, function),
            unbacked(shape).reshape(-1)[1:][: shape[1] * (shape[0] - 1)].reshape(-1, shape[1])
            if offset
            else unbacked(shape),
            axis,
        )
        for shape, axis in shapes(2**28) + shapes(2**27 + 12345)
        for offset in (False, True)
    ]
    assert len({plan(call)[0].program for call in calls}) == kernels


def test_short_rows_need_no_scratch(plan):
    for width in (2, 16, 100, 127, 4096):
        (launch,) = plan(functools.partial(ca.cumsum, unbacked((100_000, width)), 1))
        assert launch.scratch_bytes + launch.zeroed_bytes == 0


@pytest.mark.parametrize(
    ("select", "bits"),
    [(np.s_[:1, :100], 32), (np.s_[:, :100], 64), (np.s_[::-1, :100], 64), (np.s_[:2], 64)],
)
def test_offsets_are_wide_where_the_span_needs_it(plan, select, bits):
    for function in (ca.argmax, ca.cumsum):
        (launch,) = plan(functools.partial(function, unbacked((3, 2**30 + 8), "u1")[select]))
        assert f"ACCEL_INDEX i{bits}" in launch.program.source


@pytest.mark.parametrize("architecture", [75, 90, 100])
def test_nvrtc_compiles_every_family(plan, emulator, monkeypatch, architecture):
    emulator.emulate_matmul(monkeypatch)
    x = emulator.to_device(np.ones((8, 8), "f4"))
    launches = [
        launch
        for family in FAMILIES
        for launch in plan(functools.partial(family, unbacked(family.shape, family.dtype)))
    ]
    launches += plan(lambda: ca.cumulative_sum(x[1], out=x.reshape(-1)[:9], include_initial=True))
    launches += plan(lambda: ca.logsumexp(x, b=x.view("c8")[0, :1], return_sign=True))
    launches += plan(lambda: ca.std(x, where=x.view("?")[0, :1], mean=1.0))
    launches += plan(lambda: ca.meanvar(unbacked((2**32,), "i2")))
    launches += plan(lambda: ca.var(x, 1), backend="cub_block")
    with monkeypatch.context() as patch:
        routes.choose(patch, "small")
        launches += plan(lambda: (ca.nanstd(x, 0), ca.cumsum(x, 0)))
    for activation in ("relu", "gelu", "gelu_tanh", "silu"):
        launches += plan(
            functools.partial(ca.addmm, x, x, x, beta=2, activation=activation), backend="default"
        )

    programs = {launch.program for launch in launches}
    files = {name for name in launches[0].program.headers() if name.endswith(".cu")}
    assert {re.search(r'include "(.*)"', program.source)[1] for program in programs} == files
    for program in programs:
        assert compiler.compile_program(program, architecture).startswith(b"\x7fELF")


def test_a_gpu_newer_than_nvrtc_gets_ptx_that_keeps_subnormals(plan):
    (launch,) = plan(lambda: ca.sum(unbacked((100,))))
    ptx = compiler.compile_program(launch.program, 990)
    assert b"add.f32" in ptx
    assert b".ftz" not in ptx


def test_scratch_is_small_for_a_scan_just_taller_than_a_tile(plan):
    x = unbacked((137, 2**24), "?")[:, :-1]
    (launch,) = plan(lambda: ca.logcumsumexp(x, 0))
    assert 0 < launch.zeroed_bytes <= 0.05 * 8 * x.size
