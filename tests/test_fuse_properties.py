"""Random formulas against NumPy.

Every value is a small whole number, and every step keeps it one. So each result is exact in any
order of addition, and no rounding can tip a comparison.
"""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cupyx_accel as ca
from tests.formulas import HOST, Lazy, assert_like

DTYPES = ["f4", "f4", "f8", "f2", "i1", "u1", "i4", "i8", "?"]
STEPS = [
    "{a} + {b}", "{a} - {b}", "{a} * {b}", "{a} * scale", "{a} + 2", "{a} ** 2", "abs({a})",
    "{a} // 2", "{a} < {b}", "np.maximum({a}, {b})", "np.where({a} > 1, {b}, 1)",
    "np.clip({a}, 1, 3)", "{a}.astype('i4').astype({dtype!r})", "{a}[None]", "{a}[..., None]",
    "{a}.sum({axes}, keepdims={keep})", "{a}.max({axes}, keepdims={keep})",
    "{a} - {a}.min({axes}, keepdims=True)", "{b} * {a}.sum({axes}, keepdims=True)",
    "({a} * {b}).sum({axes})", "np.any({a} > 2, {axes})", "{a}.argmax({axis}, keepdims={keep})",
    "np.sum({a}, {axes}, where={a} > 0, initial=1)", "np.cumsum({a}, {axis})",
]  # fmt: skip


@st.composite
def programs(draw, max_steps):
    """Return the source of a function, and its arguments."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))

    def pick(options):  # Hypothesis's own choices would keep to the first few
        return options[rng.integers(len(options))]

    shape = tuple(pick([1, 2, 3, 3, 5, 8]) for _ in range(pick([1, 2, 2, 3])))
    shapes = [shape, pick([shape, shape, shape[1:], (*shape[:-1], 1)])]
    x, y = (np.asarray(rng.integers(0, 4, each)).astype(pick(DTYPES)) for each in shapes)
    values, lines = {"x": x, "y": y}, []
    for _ in range(pick(range(2, max_steps + 1))):
        a, b = pick([*values][-3:]), pick([*values])
        ndim = values[a].ndim
        axes = pick([None, *range(-ndim, ndim), (0, -1) if ndim > 1 else None])
        axis = pick([None, *range(ndim)])
        keep, dtype = pick([False, True]), pick(DTYPES)
        step = pick(STEPS).format(a=a, b=b, axes=axes, axis=axis, keep=keep, dtype=dtype)
        try:
            with np.errstate(all="ignore"):
                value = eval(step, {"np": np, "scale": 2.0, **values})
        except (TypeError, ValueError):  # shapes or dtypes that do not go together
            continue
        size = np.abs(value.astype("f8"))
        if size.max() <= 40 and size.sum() <= 2000 and value.ndim <= 4:
            lines.append(f"v{len(values)} = {step}")
            values[f"v{len(values)}"] = value
    results = ", ".join([[*values][-1], *(pick([*values]) for _ in range(pick([0, 0, 1, 2])))])
    return "\n    ".join(["def f(x, y, scale):", *lines, f"return {results},"]), x, y


def check_program(machine, source, x, y):
    names = {"np": np}
    exec(source, names)
    got = machine.run(ca.fuse(names["f"]), x, y, 2.0)
    with np.errstate(all="ignore"):
        for pair in zip(got, names["f"](x, y, 2.0), strict=True):
            assert_like(*pair, (0, 0), source)


@pytest.mark.parametrize(("machine", "examples"), [(HOST, 600), (Lazy(), 80)], ids=["host", "dask"])
def test_random_formulas(machine, examples):
    @settings(max_examples=examples)
    @given(programs(10))
    def run(program):
        check_program(machine, *program)

    run()


@settings(max_examples=20)
@given(programs(7))
def test_random_formulas_on_the_device(native, program):
    check_program(native, *program)
