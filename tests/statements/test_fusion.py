"""What a statement joins into one launch, in every spelling, and where it stops."""

import collections
import dataclasses
import math
import types

import numpy as np
import pytest

import cupyx_accel as ca
from tests.stock_bench import assert_same, fuses, values
from tests.unbacked import launches_of

pytestmark = fuses

SHAPE = (37, 52)


def arrays():
    found = {name: values(SHAPE, "f4", seed) for seed, name in enumerate("xyz")}
    return found | {"index": np.arange(37)[::-1].copy(), "w": values((52, 52))}


@pytest.mark.parametrize(
    "line",
    [
        "r = (x - y) * z + 1",
        "r = 2 * x - 3 / (y * y + 1)",
        "r = -abs(x - y) ** 2",
        "r = ((x > -1) & (x < 1.5)) | ~(y == z)",
        "r = np.float32(2) * (x + y) + (np.float32(1) < x * y)",
        "r = cp.maximum(x - y, np.floor(z))",
        "r = np.maximum(x, y * 2)",
        "r = cp.where(x > y, x - y, 0) * 2",
        "r = np.where(x > y, x, y + 1)",
        "r = cp.clip(x * y, 0, 1) + (x + z).clip(min=0) + np.clip(z + 1, x, None)",
        "r = (x.astype('f8') - 100).astype(np.float16) * y",
        "r = x[1:, 1:] + 0.25 * (y[:-1, 1:] + y[1:, :-1]) - z.T[0, None, 1:].T",
        "r = cp.roll(x, 1, 0) + cp.roll(x, -1, axis=1) - 2 * x",
        "r = x * math.sqrt(2 / math.pi) + y / x.shape[0] - float(k) * z.size",
        "r = (x * 1j + y).conj() * z.conj()",
        "r = (\n    x * y\n    + z\n)",
        "x[1:-1] = y[2:] * z[:-2] + 1",
        "x[...] = x * 2 + y",
        "x[:, k] = y[:, 0] * z[:, 1]",
        "x -= 0.5 * y * z",
        "x *= x + 1",
        "x[1:-1, k:] += y[2:, k:] * 2",
        "r = 0\nr += x * y",
        "r = [x * n + y for n in (2,)][0]",
        "r = (lambda: x * k + y)()",
    ],
)
def test_a_chain_is_one_launch(bench, line):
    assert bench.check(line, launches=1, math=math, k=3, **arrays()) is None


@dataclasses.dataclass(slots=True)
class Slotted:
    w: object


class Layer:
    scale = 2

    def __init__(self, w):
        self.w = w


@pytest.mark.parametrize(
    ("holder", "operand"),
    [
        ("Layer(y)", "h.w"),
        ("Layer(Layer(y))", "h.w.w * h.scale"),
        ("Slotted(y)", "h.w"),
        ("Pair(y, 2)", "h.w"),
        ("types.SimpleNamespace(w=y)", "h.w"),
        ("{'w': y}", "h['w']"),
        ("[x, x, x, y]", "h[k]"),
        ("(x, {'w': [y]})", "h[k - 2]['w'][-1]"),
        ("(slice(None), slice(0, 99))", "y[h]"),
    ],
)
def test_operands_in_plain_containers(bench, holder, operand):
    names = {"Layer": Layer, "Slotted": Slotted, "types": types, "k": 3}
    names["Pair"] = collections.namedtuple("Pair", "w b")
    # In the later rounds a guard stands for the proof.
    lines = f"h = {holder}\nfor _ in range(7): r = x * z + {operand}"
    assert bench.check(lines, launches=7, **names, **arrays()) is None


def test_imported_names_and_modules_of_the_array_api(bench):
    compat = pytest.importorskip("array_api_compat.cupy")
    lines = "from cupy import floor\nr = xp.maximum(floor(x * y), z) + 1"
    bench.check(lines, launches=1, xp=compat, **arrays())


@pytest.mark.parametrize(
    "program",
    [
        "r = LINE",
        "count: int = 3\nr = LINE",
        "for _ in range(1):\n    r = LINE",
        "def step():\n    return LINE\nr = step()",
        "def step(x=x):\n    import cupy as cp\n    return LINE\nr = step()",
        "class Model:\n    def step(self):\n        return LINE\nr = Model().step()",
        "def step():\n    return [LINE for _ in range(1)]\nr, = step()",
        "r, = (LINE for _ in range(1))",
        "def step():\n    try:\n        return LINE\n    finally:\n        pass\nr = step()",
    ],
)
def test_a_whole_module_with_its_imports(bench, program):
    """Python compiles a call differently if the module has imported the name before the dot."""
    imports = "import math\nimport cupy as cp\nimport numpy as np\nfrom cupy import floor\n"
    line = "cp.maximum(np.square(x) * math.sqrt(4), floor(x + math.pi)) + 1"
    x = values(SHAPE)
    names = {"x": bench.to_device(x)}
    with ca.overrides():
        exec(imports + program.replace("LINE", line), names)
    assert bench.launches == 1
    assert_same(bench.to_host(names["r"]), np.maximum(x * x * 2, np.floor(x + math.pi)) + 1)


def test_a_module_or_a_cell(bench):
    x, y = (values(SHAPE, seed=seed) for seed in range(2))
    names = {"x": bench.to_device(x), "y": bench.to_device(y)}
    with ca.overrides():
        exec("r = abs(x - y) * 2", names)
        exec("s = (x - y) * k", names, cell := {"k": 2})
    assert bench.launches == 2
    assert_same(
        [bench.to_host(names["r"]), bench.to_host(cell["s"])], [abs(x - y) * 2, (x - y) * 2]
    )


@pytest.mark.parametrize(
    ("line", "launches"),
    [
        ("((x - y) ** 2).mean(axis=1)", 1),
        ("((x > -1) & (x < 1.5)).sum()", 1),
        ("cp.max(x * y[0], 0, keepdims=True)", 1),
        ("np.sum(x[:, :1] * y, axis=(0, 1))", 1),
        ("(x + y).argmin(-1)", 1),
        ("cp.nanstd(x.astype('f8') * 2, ddof=1)", 1),
        ("(x * 2).std()", 2),
        ("(x * y).cumsum(1)", 1),
        ("np.cumsum(x[0] + y, axis=0)", 1),
        ("x.astype('f8').sum(0)", 1),
        ("np.linalg.norm(x - y, axis=1)", 1),
        ("cp.linalg.norm(x * 2 / len(y))", 1),
        ("((x[:, None] - y) ** 2).sum(-1)", 1),
        ("(x - x.mean(-1, keepdims=True)) / cp.sqrt(x.var(-1, keepdims=True) + 1)", 3),
        ("(x * y).sum(0) * 2 + 1", 2),
        ("(cp.roll(x, 1, 0) * x).sum()", 2),
    ],
)
def test_a_reduction_or_a_scan_reads_the_operands_itself(bench, line, launches):
    given = arrays()
    expected = eval(line, {"cp": np, "np": np, **given})
    wrapped = {name: (each, lambda x: x) for name, each in given.items()}
    error, (_, dtype, shape, _, found), *_ = bench.outcome(f"r = {line}", wrapped, True)
    assert (error, dtype, shape, bench.launches) == (None, expected.dtype, expected.shape, launches)
    np.testing.assert_allclose(found, expected, 1e-5, 1e-5)


def test_the_bias_and_activation_of_a_product_take_one_pass(bench, monkeypatch):
    if bench.is_emulated:
        matmul = lambda a, b: bench.to_device(bench.to_host(a) @ bench.to_host(b))  # noqa: E731
        monkeypatch.setattr(bench.cupy.ndarray, "__matmul__", matmul, raising=False)
    bench.check("r = cp.maximum(x @ w + y[0], 0)", launches=1, **arrays())


@pytest.mark.parametrize(
    ("line", "launches"),
    [
        ("r = x[index] * y + z", 1),
        # Stock would have freed both gathers by the second addition.
        ("r = (x[index] + y[index]) + z", 2),
        # A costly operand is not worked out again for each row, but a cheap one is.
        ("r = cp.sqrt(abs(y[0])) * x + z", 2),
        ("r = (y[0] + 1) * x + z", 1),
        ("x[...] = cp.sqrt(abs(y[0]))", 2),
        # The target is written only after all has been read.
        ("x[1:] = x[:-1] * 2", 2),
        ("x += cp.roll(x, 1, 0) * 2", 2),
        ("x -= x[0] * 2", 2),
        ("r = " + " + ".join(f"x * {n}" for n in range(30)), 3),
    ],
)
def test_where_a_temporary_is_stored(bench, monkeypatch, line, launches):
    monkeypatch.setattr("cupyx_accel._statements.temporaries._MAX_REPEATED_INSTRUCTIONS", 0)
    assert bench.check(line, launches=launches, **arrays()) is None


def test_an_array_that_comes_twice_is_loaded_once(bench, monkeypatch):
    x, y = (bench.to_device(values(SHAPE)) for _ in range(2))
    with ca.overrides():
        (launch,) = launches_of(monkeypatch, lambda: x * x + y * x - y)
    assert launch.program.inputs == 2


@pytest.mark.parametrize("scale", [1e-30, 1e-19, 1e19, 1e30])
@pytest.mark.parametrize("function", ["cp.mean", "cp.std", "cp.linalg.norm", "cp.cumsum"])
def test_a_fused_reduction_has_the_range_of_a_named_one(bench, function, scale):
    given = {"x": (values(5000), lambda x: x)}
    fused, named = (
        bench.outcome(lines, given, True, k=scale)[1][-1]
        for lines in (f"r = {function}(abs(x) * k)", f"t = abs(x) * k\nr = {function}(t)")
    )
    np.testing.assert_allclose(fused, named, 1e-6)


def test_nothing_contracts_across_operations(bench):
    x = np.full(99, 1 + 2**-12, "f4")
    bench.check("r = x * y - z", launches=1, x=x, y=x, z=x * x)
