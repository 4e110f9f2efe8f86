"""Promises about native plans for an H100, checked without running them."""

import functools
import re
from struct import unpack_from

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._runtime import compiler
from tests import routes
from tests.families import FAMILIES
from tests.kernels import WIDER_FAMILIES
from tests.reference import assert_right, sample
from tests.unbacked import launches_of, refusal_of, unbacked

ARCHITECTURES = [75, 100]  # on each side of every `__CUDA_ARCH__` test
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


@pytest.mark.parametrize(
    ("function", "short", "others"), [("sum", 5, 3), ("var", 8, 3), ("cumsum", 0, 5)]
)
def test_all_contiguous_matrices_share_a_few_kernels(plan, function, short, others):
    """Apart from those for a few elements, which are compiled for their number."""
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
    names = [program.name for program in {plan(call)[0].program for call in calls}]
    assert (names.count("reduce_short"), len(names)) == (short, short + others)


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


@pytest.fixture
def programs(plan, emulator, monkeypatch):
    """Those of every family, from the plainest."""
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
    launches += plan(lambda: (ca.softmax(x, 0), ca.standardize(unbacked((50, 101), "f2"))))
    products = ca.fuse(lambda x: (x[:, None] * x[None]).sum(-1))
    launches += plan(lambda: products(unbacked((1000, 3))))
    for activation in ("relu", "gelu", "gelu_tanh", "silu"):
        launches += plan(
            functools.partial(ca.addmm, x, x, x, beta=2, activation=activation), backend="default"
        )
    monkeypatch.setenv("CUPYX_COMPILE", "wait")
    with ca.overrides():
        launches += plan(lambda: unbacked((2**24,), "f2") ** 3)
    for family in WIDER_FAMILIES:
        launches += [launch for call in family.large_calls() for launch in plan(call)]

    return list(dict.fromkeys(launch.program for launch in launches))


def file_of(program):
    return re.search(r'include "(.*)"', program.source)[1]


def test_nvrtc_accepts_every_family(programs):
    files = {name for name in programs[0].headers() if name.endswith(".cu")}
    assert set(map(file_of, programs)) == files
    for turn, program in enumerate(programs):
        assert refusal_of(program, ARCHITECTURES[turn % 2]) is None


def test_nvrtc_refuses_what_only_a_host_compiler_takes(programs):
    wrong = programs[0]._replace(source=programs[0].source + "__float128 wide = __builtin_infq();")
    assert "__builtin_infq" in refusal_of(wrong, 75)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_nvrtc_compiles_every_file(programs, architecture, every_case):
    """Machine code takes ten times as long, and a GPU's own tests compile the newer side."""
    kind_of = file_of if architecture < 80 else lambda program: file_of(program).split("/")[0]
    firsts = {kind_of(program): program for program in reversed(programs)}
    for program in programs if every_case else firsts.values():
        assert compiler.compile_program(program, architecture).startswith(b"\x7fELF")


@pytest.mark.parametrize("function", [ca.sum, ca.argmax])
def test_packs_of_bytes_stay_in_registers(plan, function):
    (launch,) = plan(lambda: function(unbacked((4096, 2**17), "i1"), 1))
    strict = (*launch.program.options, "-Xptxas=--warn-on-spills", "-Xptxas=--warning-as-error")
    assert compiler.compile_program(launch.program._replace(options=strict), 90)


def test_a_gpu_newer_than_nvrtc_gets_ptx_that_keeps_subnormals(plan):
    (launch,) = plan(lambda: ca.sum(unbacked((100,))))
    ptx = compiler.compile_program(launch.program, 990)
    assert b"add.f32" in ptx
    assert b".ftz" not in ptx


def test_scratch_is_small_for_a_scan_just_taller_than_a_tile(plan):
    x = unbacked((273, 2**24), "?")[:, :-1]
    (launch,) = plan(lambda: ca.logcumsumexp(x, 0))
    assert launch.strategy.startswith("tiles of 144 by")
    assert 0 < launch.zeroed_bytes <= 0.05 * 8 * x.size


def pretend(emulator, monkeypatch, **facts):
    device = emulator.facts(0)._replace(**facts)
    monkeypatch.setattr(emulator, "facts", lambda index: device)


def static_shared_bytes(cubin):
    """Return the size of the kernel's shared section, from the ELF section table."""
    (table,), (size, count, names) = unpack_from("Q", cubin, 40), unpack_from("3H", cubin, 58)
    sections = [unpack_from("I20xQQ", cubin, table + i * size) for i in range(count)]
    prefix, strings = b".nv.shared.scan_tiles", sections[names][1]
    (found,) = [size for name, _, size in sections if cubin.startswith(prefix, strings + name)]
    return found


# The shared memory of a multiprocessor, and what the driver keeps for each block. Registers are
# held to as many blocks by `__launch_bounds__`.
@pytest.mark.cover(1)
@pytest.mark.parametrize(
    ("architecture", "kilobytes", "reserved"), [(75, 64, 0), (86, 100, 1024), (120, 100, 1024)]
)
@pytest.mark.parametrize(
    ("function", "dtype", "blocks"),
    [("cumsum", "f4", 4), ("cumprod", "f8", 4), ("logcumsumexp", "c8", 3)],
)
def test_a_small_multiprocessor_holds_several_tiles(
    plan, emulator, monkeypatch, architecture, kilobytes, reserved, function, dtype, blocks
):
    pretend(emulator, monkeypatch, compute_capability=architecture, shared_bytes=kilobytes << 10)
    (launch,) = plan(lambda: getattr(ca, function)(unbacked((2**26,), dtype)))
    cubin = compiler.compile_program(launch.program, architecture)
    if not cubin.startswith(b"\x7fELF"):
        pytest.skip("this NVRTC is older than the GPU")
    each = static_shared_bytes(cubin) + launch.shared_bytes + reserved
    assert (kilobytes << 10) // each >= blocks


@pytest.mark.parametrize(
    ("function", "dtype", "slots"),
    [
        ("cumsum", "f4", 51),
        ("cummax", "u1", 132),
        ("cumsum", "i8", 25),
        ("logcumsumexp", "c16", 11),
    ],
)
def test_a_large_multiprocessor_gets_whole_tiles(plan, function, dtype, slots):
    (launch,) = plan(lambda: getattr(ca, function)(unbacked((2**26,), dtype)))
    assert launch.shared_bytes == launch.threads * slots * np.dtype(dtype).itemsize


@pytest.mark.parametrize(("function", "dtype"), [("cumsum", "f2"), ("logcumsumexp", "c16")])
def test_the_tiles_of_a_small_multiprocessor_are_right(emulator, monkeypatch, function, dtype):
    pretend(emulator, monkeypatch, shared_bytes=64 << 10)
    x = sample(function, (700, 41), dtype)
    got = getattr(ca, function)(emulator.to_device(x), 0)
    assert_right(function, emulator.to_host(got), x, 0)


@pytest.mark.parametrize(
    ("architecture", "reason"), [(61, "it needs sm_70 .* is sm_61"), (70, "NVRTC .* needs sm_75")]
)
def test_an_old_gpu_is_left_to_stock_cupy(emulator, monkeypatch, architecture, reason):
    pretend(emulator, monkeypatch, compute_capability=architecture)
    monkeypatch.setattr(compiler, "_architectures", lambda: (75, 80, 90))
    x = unbacked((64, 64), "i8")
    for function in (ca.sum, ca.cumsum):
        explanation = ca.explain(function, x)
        assert explanation.accelerator == "default"
        assert re.match(reason, explanation.declined["native"])
    assert ca.explain(ca.matmul, x.view("f8"), x.view("f8")).accelerator == "default"


def test_the_pass_after_a_stock_product_compiles_for_the_oldest_gpu(plan, emulator, monkeypatch):
    emulator.emulate_matmul(monkeypatch)
    x, oldest = emulator.to_device(np.ones((8, 8), "f2")), min(compiler._architectures())
    (launch,) = plan(lambda: ca.addmm(x, x, x, activation="gelu"), backend="default")
    assert compiler.compile_program(launch.program, oldest).startswith(b"\x7fELF")
    with pytest.raises(ca.UnavailableError, match=f"needs sm_{oldest} or later"):
        compiler.compile_program(launch.program, oldest - 1)
