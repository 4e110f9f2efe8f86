"""Lines of plain CuPy code: those of unchanged.csv, seeded random ones, and small calls."""

import csv
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.workloads import data

# The kernels were tuned on other seeds.
RANDOM_SEED, RANDOM_COUNT = 2027, 100
RANDOM_BYTES = 2**28

SMALL_LINES = (
    *("x + y", "x * 2.0", "cp.exp(x)", "x.astype('f8')", "z += y", "z[1:, 1:] = y[1:, :-1]"),
    *("cp.where(m, x, y)", "cp.roll(x, 1, 0)", "cp.stack([x, y])"),
    "((x * 2.0 + 1.0) * (x - 3.0) + 0.5) / (x * x + 4.0)",
    "z[1:-1, 1:-1] = 0.25 * (x[2:, 1:-1] + x[:-2, 1:-1] + x[1:-1, 2:] + x[1:-1, :-2])",
    "((x - y) ** 2).mean()",
    *("x[m]", "x[x > 1]", "x[m[0]]", "z[m] = 0", "cp.nonzero(m)", "cp.sort(x)", "cp.argsort(x, 0)"),
    *("cp.argpartition(x, 5)", "cp.unique(x)", "cp.unique(x, return_counts=True)"),
    *("cp.einsum('ij,ij->i', x, y)", "x[0] @ y[0]", "cp.trapezoid(x)", "cp.allclose(x, y)"),
)
# `v` has a new length at each call, and `s` is of a subclass.
NEW_SHAPE_LINES = ("v + v", "v * 2.0", "cp.exp(-v * v) + 1", "((v - 0.5) ** 2).mean()")
PASSED_LINES = (
    "s + y",
    "cp.exp(s)",
    "z[rows] = y",
    "x[rows]",
    "x[1:, 2:]",
    "cp.sort(x[0])",
    "x @ y",
)

# Inputs on both sides of the line between our sums of products and cuBLAS.
PRODUCTS = {
    "x @ y": [
        f"x=f4:{2 * 10**7 // n**2}x{n}x{n} y=f4:{2 * 10**7 // n**2}x{n}x{n}"
        for n in (3, 6, 9, 12, 24)
    ]
    + [f"x=f4:{10**8 // n**2}x{n}x{n} y=f4:{10**8 // n**2}x{n}x1" for n in (16, 64, 512)],
    "cp.einsum('ni,ij->nj', x, y)": [f"x=f4:{3 * 10**7 // n}x{n} y=f4:{n}x{n}" for n in (2, 4, 8)],
}


class Line(NamedTuple):
    group: str
    inputs: str
    call: str

    def __str__(self):
        return f"{self.group}-{self.inputs}-{self.call}"[:90]

    def arrays(self, cupy):
        """An input is `name=dtype:shape`. It may end in code, as in `x=f4:9x9:[1:].T`, or in a
        kind of data. In place of a dtype, one of `data.STRUCTURES` ends in its arguments."""
        rng, found = cupy.random.RandomState(0), {}
        for each in self.inputs.split():
            name, _, described = each.partition("=")
            dtype, shape, last = f"{described}:".split(":", 2)
            shape, last = tuple(map(int, shape.split("x"))), last.removesuffix(":")
            if make := data.STRUCTURES.get(dtype):
                found[name] = make(cupy, rng, *shape, *filter(None, last.split(",")))
                continue
            dtype, x = np.dtype(dtype), rng.standard_normal(shape, "f4")
            if make := data.MAKERS.get(last):
                x, last = make(cupy, x), ""
            if dtype.kind in "iu":
                x = abs(x * (20 if dtype.itemsize == 1 else 3000))
            x = x > 0 if dtype.kind == "b" else x.astype(dtype, copy=False)
            viewed = eval(f"x{last}", {"x": x})
            found[name] = x if viewed is None else viewed
        return found


def table():
    """Each line, with PyTorch's nearest one."""
    with Path(__file__).with_suffix(".csv").open() as file:
        return {Line(*row[:3]): row[3] for row in list(csv.reader(file))[1:]}


def function_of(source, names, **modules):
    """Return the line as a function of no arguments, whose operands are its locals."""
    is_statement = "= " in source.replace(">= ", "")
    space = dict(modules)
    exec(f"def line({', '.join(names)}): {'' if is_statement else 'return '}{source}", space)
    return space["line"]


def _random_operand(rng, shape, dtype, may_broadcast):
    kinds = (
        ["plain"] * 3 + ["offset", "crop", "flip", "step", "turn"] + ["thin"] * 4 * may_broadcast
    )
    kind, axis, stored, view = rng.choice(kinds), int(rng.integers(len(shape))), list(shape), ""
    if kind == "offset":
        stored, view = [math.prod(shape) + 1], f"[1:].reshape({','.join(map(str, shape))})"
    elif kind == "crop":
        is_cut = [n > 8 for n in shape]
        stored = [n + 2 * cut for n, cut in zip(shape, is_cut, strict=True)]
        view = f"[{','.join('1:-1' if cut else ':' for cut in is_cut)}]"
    elif kind in ("flip", "step"):
        stored[axis] *= 1 if kind == "flip" else 2
        view = f"[{':,' * axis}::{-1 if kind == 'flip' else 2}]"
    elif kind == "turn":
        order = rng.permutation(len(shape))
        stored = [shape[i] for i in order]
        view = f".transpose({','.join(map(str, np.argsort(order)))})"
    elif kind == "thin":
        stored = [1 if i == axis or rng.random() < 0.3 else n for i, n in enumerate(shape)]
    return f"{dtype}:{'x'.join(map(str, stored))}{':' * bool(view)}{view}"


def random_maps(seed=RANDOM_SEED, count=RANDOM_COUNT):
    """One operation each, over dtypes, up to four axes, views and broadcasts."""
    dtypes = ["f4"] * 4 + ["f8", "f8", "f2", "f2", "i4", "i8", "i2", "u2", "u1", "u1", "c8"]
    calls = ["x + y", "x + y", "x * y", "x - y", "x > y", "cp.maximum(x, y)", "x * 3", "-x"]
    calls += ["x > 1", "x.copy()", "x.astype('f4', 'C')", "cp.sqrt(x)"]
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        dtype, call = rng.choice(dtypes), rng.choice(calls)
        call = "x * 3" if dtype == "c8" and "4" in call else str(call)
        size = RANDOM_BYTES // np.dtype(dtype).itemsize
        shape = [int(2 ** rng.uniform(1, 11)) for _ in range(rng.integers(4))]
        while math.prod(shape) > size // 8:
            shape.pop()
        shape.insert(rng.integers(len(shape) + 1), size // math.prod(shape) + int(rng.integers(3)))
        inputs = [f"x={_random_operand(rng, shape, dtype, False)}"]
        if call.endswith(("y", "y)")):
            other = dtype if rng.random() < 0.75 else rng.choice(dtypes)
            inputs.append(f"y={_random_operand(rng, shape, other, True)}")
        yield Line("random", " ".join(inputs), call)


def _random_shape(rng, size, most_axes):
    shape = [int(2 ** rng.uniform(1, 14)) for _ in range(rng.integers(most_axes))]
    while math.prod(shape) > size // 4:
        shape.pop()
    shape.insert(rng.integers(len(shape) + 1), size // math.prod(shape) + int(rng.integers(3)))
    return shape


def _random_selection(rng, group):
    """Return the inputs and the call. A third of the arrays have many ties, or are sorted."""
    dtype = str(rng.choice(["f4"] * 4 + ["f8", "f2", "i4", "i8", "u2", "u1"]))
    shape = _random_shape(rng, int(2 ** rng.uniform(20, 26)), 3)
    if group == "sorts" and len(shape) == 1:
        shape = [shape[0] // 300, 300]
    axis, spelled = int(rng.integers(len(shape))), "x".join(map(str, shape))
    kind = rng.choice([""] * 4 + [":.clip(0,2).round()", f":.sort({axis})"])
    x = f"x={dtype}:{spelled}{kind}"
    if group == "masks":
        least = rng.choice([-2, 0, 0, 1, 2.5])
        whole, along = (f"m=f4:{each}:>{least}" for each in (spelled, shape[axis]))
        key = ":, " * axis + "m"
        calls = [(whole, "x[m]"), (whole, "x[m] = 1"), (along, f"x[{key}]"), ("", "x[x > 2]")]
        calls += [(along, f"x[{key}] = 1"), ("", "cp.nonzero(x > 2)"), (whole, "x[m] *= 1")]
        mask, call = calls[rng.integers(len(calls))]
        return f"{x} {mask}".strip(), call
    arg, kth = rng.choice(["", "arg"]), min(int(2 ** rng.uniform(0, 12)), shape[axis] // 2)
    wanted = rng.choice(["", ", return_counts=True", ", return_inverse=True", ", True"])
    return x, {
        "sorts": f"cp.{arg}sort(x, {axis})",
        "partitions": f"cp.{arg}partition(x, {kth * rng.choice([1, -1])}, {axis})",
        "uniques": f"cp.unique(x{wanted})",
    }[group]


def random_selections(seed=RANDOM_SEED, count=RANDOM_COUNT):
    """Masks, sorts, partitions and `unique`, over dtypes, shapes, densities and kinds of data."""
    groups = ["masks", "masks", "sorts", "partitions", "uniques"]
    for number in range(count):
        group = groups[number % len(groups)]
        yield Line(
            f"random {group}", *_random_selection(np.random.default_rng([seed, number]), group)
        )
