"""Indices, stores and `nonzero` with boolean masks, against stock CuPy."""

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._dispatch.tally import counting_calls
from cupyx_accel._kernels.masks import tuning
from cupyx_accel._runtime.gpu import gpu
from tests.gpu_memory import peak_bytes
from tests.kernels import selection
from tests.stock_bench import fuses, values

SHAPE = (9, 12, 20)


def arrays(dtype="f4", shape=SHAPE):
    masks = {"m": shape, "v": shape[:1], "w": shape[1:2], "p": shape[1:]}
    found = {name: values(each, "?", len(each)) for name, each in masks.items()}
    return found | {"x": values(shape, dtype), "y": values(shape, dtype, 1)}


@pytest.fixture
def waits(bench, monkeypatch):
    """The counts that our own code has fetched from the GPU."""
    found, fetch = [], gpu().first_integer
    monkeypatch.setattr(gpu(), "first_integer", lambda x: found.append(fetch(x)) or found[-1])
    return found


@pytest.mark.parametrize(
    ("line", "launches"),
    [
        *(
            (f"r = {each}", 2)
            for each in ("x[m]", "x.T[m.T]", "x[1:, ::-2][m[1:, ::2]]", "x[2, p]")
        ),
        *((f"r = {each}", 2) for each in ("cp.nonzero(m)", "m.nonzero()", "np.where(m[0])")),
        *((f"r = {each}", 2) for each in ("cp.flatnonzero(x)", "np.argwhere(m.T)", "x[v, 0, 1]")),
        *((f"r = x[{key}]", 3) for key in ("v", ":, w", "..., p", "None, 1:, w, ::3", "..., w, 3")),
        ("r = cp.compress(w, x, 1)", 3),
        ("r = x.compress(y[0, :, 0], axis=-2)", 3),
        ("r = np.compress(m.ravel(), x)", 2),
        ("r = x[v, :4, 0]", None),
        ("r = x[v, [0]]", 0),
        ("r = x[m[:0]]", 0),
        ("r = x.compress(w[:5], 1)", 0),
    ],
)
def test_a_selection_waits_once(bench, waits, line, launches):
    if not launches and bench.is_emulated:  # NumPy's strides are not CuPy's
        line += ".shape"
    assert bench.check(line, launches, **arrays()) is None
    assert len(waits) == bool(launches)


@pytest.mark.parametrize(
    "line",
    [
        *("x[m] = 1", "x[m] = -0.0", "x[v] = 2.5", "x[:, w] = True", "x.T[m.T] = np.int8(3)"),
        *("x[m] = y[0, 0, 0]", "x[v] = y[0]", "x[:, p] = y[:, :1, 0]", "x[m[..., 0]] = m[0, 0]"),
        *("m[m] = False", "x[1, p] = 7", "x[m] = y[0, 0, :1]"),
    ],
)
def test_a_store_of_one_value_is_one_launch_and_does_not_wait(bench, waits, line):
    assert bench.check(line, 1, **arrays()) is None
    assert not waits


@pytest.mark.parametrize(
    "line",
    [
        *("x[m] = y[m][::-1]", "x[v] = y[v]", "x[:, w] = y[0, w]", "x[v] = y[v, :1]"),
        *("x[:, p] = y[:, p]", "x[m] = m[m]", "x[m] += y[m]", "x[m] **= 2", "x[v] = y[v][None]"),
        *("x[m] = [3]", "x[m & ~m] = y[m & ~m]"),
    ],
)
def test_stores_of_many_values(bench, line):
    assert bench.check(line, **arrays()) is None


@pytest.mark.parametrize(
    "line",
    [
        *("r = x[w]", "r = x[m, 0]", "r = x[..., m, :]", "x[w] = 1", "x[m] = y[m][1:]"),
        *("x[v] = y[0, :5]", "x[m] = 300", "x[m] = float('nan')", "x[m] *= 0.5", "x[m] += 300"),
        *("r = cp.compress(v, x, 3)", "r = cp.nonzero(x[0, 0, 0, ...])", "x[x > 1] = 'text'"),
    ],
)
def test_bad_arguments_raise_stocks_error_and_write_nothing(bench, line):
    assert bench.check(line, **arrays("i1")) is not None


@fuses
@pytest.mark.parametrize(
    ("line", "launches", "count"),
    [
        ("r = x[x > 3]", 2, 1),
        ("r = x[(x > y[0]) & ~m]", 2, 1),
        ("r = x[y[:, 0, 0] > 0]", 3, 1),
        ("r = np.where(x > 1)", 2, 1),
        ("r = (x - y).nonzero()", 2, 1),
        ("r = cp.compress(y[0, 0] > 0, x, axis=2)", 3, 1),
        ("x[x > 3] = 0", 1, 0),
        ("x[y[:, 0, 0] > 0] = y[0]", 1, 0),
        ("x[m] *= 2", 1, 0),
        ("x[x < 0] -= k", 1, 0),
        ("x[:, w] /= np.float64(3)", 1, 0),
        ("x[x[::-1] > 0] = 0", 2, 0),
        ("x[x[:, 0, 0] > 0] += 1", 2, 0),
        ("x[cp.roll(x, 1, 0) > 0] = 0", 2, 0),
        ("r = x[m * 1 > 0] + cp.nonzero(m)[0]", 5, 2),
    ],
)
def test_a_mask_in_the_statement_is_not_stored(bench, waits, line, launches, count):
    assert bench.check(line, launches, **arrays(), k=0.5) is None
    assert len(waits) == count


@fuses
@pytest.mark.parametrize(
    "line",
    [
        *(
            "r = x[m[0, 0] * 1]",
            "x[m[0, 0] * 1] = 2",
            "x[m[0, 0] + 0] += 2",
            "x[x > 0] += y[0, 0, 0]",
        ),
        *("r = Foreign()[x > 0]", "Foreign()[x > 0] = 1", "f[x > 0] += 1", "r = f[x > 0]"),
        *("x[x > 0] += poke(x)", "x[x > 0] = poke(x)", "x[m] += poke(m)", "x[x > 0] += f"),
        *("r = cp.nonzero(m) + (x + 1)", "r = cp.where(m) * (x + 1)", "r = x[(r := x > 0)], r"),
        *(
            "x[(r := x > 0)] += 1",
            "x[x > 0], y[y > 0] = x[0, 0, 0] + 1, 2",
            "r = (x + 1)[x > 0]",
            "r = (x + 1).__getitem__(m)",
        ),
    ],
)
def test_no_other_code_meets_what_is_pending(bench, line):
    def seen(value):
        assert type(value) is bench.cupy.ndarray
        return value

    class Foreign:
        __array_ufunc__ = None
        __getitem__ = __radd__ = staticmethod(seen)

        def __setitem__(self, key, value):
            seen(key)

    def poke(array):
        array[...] = 0
        return 2

    error = bench.check(line, **arrays(), Foreign=Foreign, f=Foreign(), poke=poke)
    assert error is not AssertionError


@pytest.mark.cover(1)
@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "i8", "c16"])
@pytest.mark.parametrize("density", [0, 0.01, 0.5, 1])
def test_widths_and_densities(bench, monkeypatch, dtype, density):
    """The arrays have several shares, a ragged last chunk, and every alignment of their rows."""
    monkeypatch.setattr(tuning, "BLOCKS_PER_MULTIPROCESSOR", 2)
    x = values((1201, 56), dtype)
    m = np.random.default_rng(1).random(x.shape) < density
    lines = "r = x[m], x[m[:, 0]], x[:, :7][m[:, 1]], cp.flatnonzero(m.ravel()[1:]).sum()"
    lines += "\nx[m] = r[0][::-1]\nx[m[:, 0]] = r[1][::-1]\nx[m[::-1]] = 3"
    if not density:  # the strides of an empty array mean nothing
        lines += "\nr = r[0].shape, r[1].shape, r[2].shape"
    assert bench.check(lines.replace(".sum()", "[:]" if density else ".size"), x=x, m=m) is None


@fuses
def test_a_packed_mask_of_unlike_operands(bench):
    x, row, column = values((300, 256)), values((256,), "i1"), values((300, 1), "f2")
    line = "r = cp.flatnonzero((x[1:] > x[:-1, ::-1]) ^ (x[1:] > row) ^ (x[1:] > column[1:]))"
    assert bench.check(line, 2, x=x, row=row, column=column) is None


def test_a_structured_array_goes_to_cupy(bench):
    with counting_calls() as tally:
        bench.check("x.view('f4,f4')[v] = 0", **arrays())
    stores = (row for row in tally.calls() if row.function == "a store through a mask")
    assert all(row.accelerator == "stock CuPy" for row in stores)


@pytest.mark.cover(share=0)
def test_every_kernel_gives_numpys_answer(bench):
    for found, expected in selection.pairs(bench.to_device):
        np.testing.assert_array_equal(bench.to_host(found), expected)


@pytest.mark.gpu
def test_scratch_is_a_bit_for_each_element(monkeypatch):
    monkeypatch.setenv("CUPYX_COMPILE", "wait")
    x = gpu().cupy.arange(2**24, dtype="f4")
    with ca.overrides():
        assert peak_bytes(lambda: x[x < 5]) < x.size // 8 + 2**19


@pytest.mark.gpu
@pytest.mark.gpu_memory(8)
def test_counts_beyond_32_bits(monkeypatch):
    monkeypatch.setenv("CUPYX_COMPILE", "wait")
    cupy, size = gpu().cupy, 2**31 + 2**20 + 5
    x = cupy.ones(size, "u1")
    x[:3], x[-1] = 0, 9
    with ca.overrides():
        chosen = x[x > 0]
        assert (chosen.size, int(chosen[-1]), int(chosen[0])) == (size - 3, 9, 1)
        assert cupy.flatnonzero(x > 1).tolist() == [size - 1]
        x[x > 1] = 7
        assert int(x[-1]) == 7


@pytest.mark.gpu
def test_a_store_leaves_the_other_elements_to_another_stream(monkeypatch):
    monkeypatch.setenv("CUPYX_COMPILE", "wait")
    cupy = gpu().cupy
    x = cupy.zeros(2**22, "u1")
    masks = [cupy.arange(x.size) % 2 == k for k in range(2)]
    streams = [cupy.cuda.Stream(non_blocking=True) for _ in masks]
    cupy.cuda.runtime.deviceSynchronize()
    with ca.overrides():
        for _ in range(100):
            for stream, mask in zip(streams, masks, strict=True):
                with stream:
                    x[mask] += 1
    cupy.cuda.runtime.deviceSynchronize()
    assert (x.get() == 100).all()
