"""One elementwise call at a time: what is taken, what is left to CuPy, and that both agree."""

import io
import pickle

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._model.warn import call_from_callers_line
from cupyx_accel._statements.terms import term_of, ufunc_call
from tests.stock_bench import values

SHAPE = (37, 52)


def arrays(dtype="f4"):
    found = {name: values(SHAPE, dtype, seed) for seed, name in enumerate("xy")}
    return found | {"m": values(SHAPE, "?")}


@pytest.mark.cover(share=0.5)
@pytest.mark.parametrize(
    "line",
    [
        *("r = x + y", "r = x * 2.0", "r = 3 - x", "r = np.float32(2) * x", "r = x / y[0]"),
        *(
            "r = -x",
            "r = abs(x)",
            "r = x < y",
            "r = 1 >= x",
            "r = ~m",
            "r = x ** 2",
            "r = m & m[0]",
        ),
        *("x += y", "x *= 2", "x -= y[0]", "x += x", "x[1:-1] += y[2:]"),
        *("r = cp.maximum(x, y)", "r = np.floor(x)", "r = cp.add(x, y, dtype='f8')"),
        *("r = cp.add(x, y, out=y)", "r = cp.add(x, y, y)", "r = np.add(x, 1, out=(y,))"),
        *(
            "r = cp.add(x, y, out=m, casting='unsafe')",
            "r = cp.frexp(x)",
            "r = cp.add(1, 2.5, out=x)",
        ),
        *("r = x.astype('f2')", "r = x.astype(int)", "r = x.T.astype('f8')", "r = m.astype('f4')"),
        *("r = x.astype('f8', 'F')", "r = x.T.astype('f8', order='C', copy=False)"),
        *(
            "r = x.copy()",
            "r = x.T.copy()",
            "r = cp.copy(x[::-1].T)",
            "r = cp.ascontiguousarray(x.T)",
        ),
        *(
            "x[...] = y",
            "x[1:, ::2] = y[:-1, 1::2]",
            "x[:] = y[0]",
            "x[3] = m[2]",
            "x[:, None] = y[0]",
        ),
        *(
            "x[1:] = 2.5",
            "x[:, 1:] = 0",
            "m[1:] = True",
            "x.fill(-7)",
            "cp.copyto(x[:, 1:], y[:, :-1])",
        ),
        *("r = cp.where(m, x, y)", "r = np.where(m, x, 0)", "r = cp.clip(x, -1, 2)"),
        *("r = x.clip(y[0], 9)", "r = x.clip(max=2)", "r = cp.clip(x, 0, None, out=y)"),
        *("r = cp.roll(x, 3)", "r = np.roll(x, -1, 0)", "r = cp.roll(x, (1, 60), (0, -1))"),
        *("r = cp.roll(x.T, 5, 1)", "r = cp.roll(x, 37, 0)", "r = cp.diff(x, axis=0)"),
        *("r = cp.concatenate([x, y])", "r = np.stack([x, y, x], -1)", "r = cp.hstack((x, m))"),
    ],
)
def test_a_call_is_one_launch_with_stocks_result(bench, line):
    if bench.is_emulated and line.startswith(("cp.copyto", "r = cp.add(1,")):
        pytest.skip("stock CuPy asks the driver for the device")
    assert bench.check(line, launches=1, **arrays()) is None


@pytest.mark.parametrize(
    "line",
    [
        "r = x[:0] + 1",
        "r = x.astype('f4', copy=False)",
        "r = cp.ascontiguousarray(x)",
        "x[[1, 2]] = 1",
        "x[[0, 2]] = y[:2]",
        "x[1:] = x[1:]",
        "x.fill(-0.0)",
        "r = x.view(type=Sub) + y",
        "r = x + y.view(type=Sub)",
        "r = cp.exp(x.view(type=Sub))",
        "with ca.accelerators('default'): r = x + y; x[1:] = y[:-1]; cp.concatenate([x, y])",
        "with ca.accelerators('cub_block', strict=True): r = cp.roll(x, 1, 0).astype('f8')",
    ],
)
def test_other_calls_go_to_cupy(bench, line):
    subclass = type("Sub", (bench.cupy.ndarray,), {})
    assert bench.check(line, launches=0, Sub=subclass, ca=ca, **arrays()) is None


@pytest.mark.parametrize(
    "line",
    [
        *("r = x + y[:, 1:]", "r = x & y", "r = -m", "m += x", "x[0] += y", "r = x + 'a'"),
        *("r = x.astype('u1') + 300", "r = x.astype('u1') * -1", "x[1:] = y", "x[99] = y[0]"),
        *("r = cp.add(x, y, out=y[1:])", "r = cp.add(x)", "r = x.astype('nothing')"),
        *("r = cp.roll(x, 1, 2)", "r = cp.concatenate([x, y[:, 1:]])", "r = cp.where(m, x)"),
    ],
)
def test_errors_are_stocks_and_leave_the_arrays_alone(bench, line):
    assert bench.check(line, **arrays()) is not None


@pytest.mark.parametrize(
    "line",
    [
        *("x[1:] += x[:-1]", "x[:, 1:] = x[:, :-1]", "x += x[::-1]", "x -= x[0]"),
        *("cp.subtract(x[:, 1:], x[:, :-1], out=x[:, 1:])", "x[:37, :37] += x[:37, :37].T"),
    ],
)
def test_operands_that_overlap_the_target_are_read_first(bench, line):
    assert bench.check(line, launches=2, **arrays()) is None


@pytest.mark.parametrize(
    ("dtype", "number"),
    [("f2", 0.1), ("f4", 2**53 + 1), ("i1", -128), ("u2", 65535), ("c8", 1 - 2j), ("i8", True)],
)
def test_a_number_is_rounded_to_the_loops_dtype(bench, dtype, number):
    bench.check("r = x - number", launches=1, x=values(99, dtype), number=number)


@pytest.mark.parametrize("number", [1e-42, -np.nan, -0.0, np.inf])
def test_a_number_keeps_its_bits(bench, number):
    with ca.overrides():
        mask, x = bench.to_device(np.zeros(3, bool)), bench.to_device(values(3))
        found = bench.to_host(bench.cupy.where(mask, x, number))
    assert (bench.launches, found.tobytes()) == (1, np.full(3, number, "f4").tobytes())


@pytest.mark.gpu
@pytest.mark.parametrize(
    "line",
    [
        "z.astype('f4')",
        "(z * 2).astype('f4')",
        "x[...] = z * 2",
        "cp.add(z, z, x, casting='unsafe')",
    ],
)
def test_a_warning_names_the_users_line(monkeypatch, line):
    import cupy

    monkeypatch.setenv("CUPYX_COMPILE", "wait")
    names = {"cp": cupy, "x": cupy.ones(9), "z": cupy.ones(9, "c8")}
    with ca.overrides(), pytest.warns(np.exceptions.ComplexWarning) as caught:
        exec(compile(f"\n\n{line}", "mine.py", "exec"), names)
    assert [(each.filename, each.lineno) for each in caught] == [("mine.py", 3)]


def test_compiled_code_warns_from_the_callers_line():
    names = {"call": call_from_callers_line, "z": np.ones(2, complex)}
    with pytest.warns(np.exceptions.ComplexWarning) as caught:
        exec(compile("\n\ncall(z.astype, float)", "mine.py", "exec"), names)
    assert [(each.filename, each.lineno) for each in caught] == [("mine.py", 3)]


def test_a_method_that_was_replaced_before_ours_is_left_alone(bench, monkeypatch):
    monkeypatch.setattr(bench.cupy.ndarray, "__add__", lambda x, y: type(x), raising=False)
    x = bench.to_device(values(9))
    with ca.overrides():
        assert x * 2 + x is bench.cupy.ndarray


@pytest.mark.parametrize(
    ("names", "is_taken"), [([], True), (["cub"], True), (["cub", "cutensor"], False)]
)
def test_a_sum_is_left_to_cutensor_only_where_cupy_is_set_to_use_it(
    bench, monkeypatch, names, is_taken
):
    core, add = bench.cupy._core._accelerator, bench.cupy.add
    accelerators = [getattr(core, f"ACCELERATOR_{name.upper()}") for name in names]
    monkeypatch.setattr(core, "get_elementwise_accelerators", lambda: accelerators)
    # CuPy's own `add` has this attribute wherever cuTENSOR is installed.
    installed = type("ufunc", (type(add),), {"_cutensor_op": 3})(add.name, 2, 1, add._ops)
    assert bool(term_of(ufunc_call(installed), np.dtype("f4"), np.dtype("f4"))) is is_taken


def test_a_fused_function_may_compare_with_an_array_from_outside(bench):
    host = values(9)
    held, x = bench.to_device(host), bench.to_device(host[::-1])
    with ca.overrides():
        found = ca.fuse(lambda x: (held > x + 1) | (held * x > 0))(x)
    assert (
        bench.to_host(found).tolist()
        == ((host > host[::-1] + 1) | (host * host[::-1] > 0)).tolist()
    )


def test_bfloat16(bench):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    x = values(99).astype(bfloat16)
    with ca.overrides():
        found = bench.to_host(bench.to_device(x) * 0.1)
    assert (bench.launches, found.tobytes()) == (
        1,
        (x.astype(found.dtype) * found.dtype.type(0.1)).tobytes(),
    )


def test_the_twins_of_ufuncs_keep_their_names_and_aliases(bench):
    cupy, stock = bench.cupy, bench.cupy.absolute
    with ca.overrides():
        twin = cupy.abs
        assert twin is cupy.absolute is not stock
        assert isinstance(twin, cupy.ufunc)
        assert (twin.name, twin.types, twin.__doc__) == (stock.name, stock.types, stock.__doc__)
        pickled = pickle.dumps(twin)
    assert pickle.loads(pickled) is cupy.abs is stock
    twin(bench.to_device(values(9)))
    assert bench.launches == 0


def test_special_functions(bench):
    special = pytest.importorskip("cupyx.scipy.special")
    x = values(99, "f8")
    with ca.overrides():
        found = bench.to_host(special.expit(bench.to_device(x)))
    assert bench.launches == 1
    np.testing.assert_allclose(found, 1 / (1 + np.exp(-x)), 1e-14)


def test_explain_and_the_report_know_elementwise_calls(bench):
    x, text = bench.to_device(values(SHAPE)), io.StringIO()
    with ca.report(text):
        assert "how: one pass" in str(ca.explain(np.add, x, x))
        assert "broadcast" in ca.explain(bench.cupy.add, x, x[:, 1:]).strategy
        assert bench.launches == 0
        x + x
    assert ["add", "native", "1"] in [line.split()[:3] for line in text.getvalue().splitlines()]


@pytest.mark.parametrize("line", ["x[...] = cp.minimum(x, x)", "r = cp.fmax(x, x).clip(x, x)"])
def test_subnormals_in_equal_operands(bench, line):
    bench.check(line, x=np.resize(np.float32([1e-39, -1e-39, 2]), 999))


@pytest.mark.parametrize(("dtype", "launches"), [("f2", 0), ("f4", 0), ("f8", 1), ("i4", 1)])
def test_signs_that_need_a_cast_between_floats_are_left_to_cupy(bench, dtype, launches):
    signs = np.resize([-1, 1, -np.nan if dtype != "i4" else 0], 999).astype(dtype)
    bench.check("r = cp.copysign(x, signs)", launches, x=values(999, "f8"), signs=signs)
