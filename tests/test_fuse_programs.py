"""Seeded random programs with views, stores, breaks and arrays from outside, plain and fused.

They compute on whole numbers that wrap, so the results must be equal to the bit.
"""

import random

import numpy as np
import pytest

import cupyx_accel as ca
from tests.formulas import HOST
from tests.machines import Machine
from tests.test_fuse_recording import assert_same, placed

NAMES = "a", "b", "c", "t", "u"
# Each leaves a 4 by 4 array one that broadcasts to any other of its group.
GROUPS = (
    ["", ".T", "[::-1]", "[:, ::-1]", "[...]", "[0]", "[:, 1, None]", ".real"],
    ["[1:]", "[:-1]", ".T[1:]", "[:0:-1]", "[2]"],
    ["[0]", "[:, 3]", "[-1, ::-1]", "[1, 2]"],
)
WHOLE = ["", ".T", "[::-1]", "[...]"]
RECORDED = [
    "({} + {})", "({} * {} - 3)", "np.maximum({}, {})", "np.where({} > 0, {}, -7)", "(5 - {} ^ {})",
    "({} - {}.sum(-1, keepdims=True))", "({} + {}.max())", "({} + {}.copy())",
]  # fmt: skip
BROKEN = ["({} + np.sort({}, None)[0])", "({} - int({}.min()) % 5)", "({} + np.asarray({}))"]


def program(rng, forms, names):
    def expression(views, depth):
        if depth == 0:
            return rng.choice(names) + rng.choice(views)
        form, full = rng.choice(forms), [view for view in views if view != "[1, 2]"]
        return form.format(expression(views, depth - 1), expression(full, rng.randrange(depth)))

    def statement():
        group, name = rng.choice(GROUPS), rng.choice(names)
        target, value = name + rng.choice(group[:2]), expression(group, rng.randrange(3))
        local, whole = rng.choice("tu"), expression(WHOLE, rng.randrange(3))
        return rng.choice(
            [
                f"{local} = {whole}",
                f"{local} = {whole}",
                f"{local} = np.roll({whole}, {rng.randrange(-5, 5)}, {rng.randrange(2)})",
                f"{target}[...] = {value}",
                f"{target}[...] {rng.choice('+-*')}= {value}",
                f"np.add({value}, 1, out={target})",
                f"{name}[{whole} > 0] = 2",
                f"kept.append({value})",
            ]
        )

    lines = ["t, u, kept = a + b, b * c, []", *(statement() for _ in range(rng.randrange(3, 9)))]
    return "\n    ".join(["def function(a, b, c):", *lines, "return t, u, kept"])


def run(machine, source, fuse, aliasing):
    values = np.random.default_rng(0).integers(-9, 9, (4, 4, 4))
    a, b, c, outside = placed(machine, list(values))
    b, c = {0: (b, c), 1: (a, c), 2: (b, a.T), 3: (b, outside)}[aliasing]
    namespace = {"np": np, "outside": outside}
    exec(source, namespace)
    with np.errstate(over="ignore"):
        return machine.call(fuse(namespace["function"]), a, b, c), a, b, c, outside


def check(machine, seed, forms, names):
    rng = random.Random(seed)
    source, aliasing = program(rng, forms, names), rng.randrange(4)
    wanted = run(HOST, source, lambda function: function, aliasing)
    try:
        assert_same(machine, run(machine, source, ca.fuse, aliasing), wanted)
    except Exception as error:
        raise AssertionError(f"seed {seed}, aliasing {aliasing}:\n{source}") from error


@pytest.mark.parametrize("first", [0, 150])
def test_on_the_host(first):
    for seed in range(first, first + 150):
        check(HOST, seed, RECORDED + BROKEN, (*NAMES, "outside"))


@pytest.mark.gpu
@pytest.mark.parametrize("seed", range(16))
def test_on_a_gpu(seed):
    import cupy

    check(Machine("native", cupy.asarray, cupy.asnumpy), seed, RECORDED + BROKEN[:2], NAMES)
