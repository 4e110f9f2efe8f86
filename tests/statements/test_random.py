"""Seeded random statements, against stock CuPy. On the emulator that is NumPy, and so fewer."""

import re
import zlib

import numpy as np
import pytest

from tests.machines import has_gpu
from tests.statements.test_layouts import random_view
from tests.stock_bench import Bench, fuses, values

# NumPy's results for these are CuPy's, bit for bit, on the tests' values.
EXACT = {
    "unary": ["abs", "floor", "square", "negative"],
    "binary": ["maximum", "minimum"],
    "operators": ["+", "+", "-", "*", "*"],
}
ON_GPU = {
    "unary": [*EXACT["unary"], "exp", "log", "tanh", "sqrt", "sin", "sign", "isnan", "rint"],
    "binary": [*EXACT["binary"], "hypot", "arctan2", "fmax", "logaddexp"],
    "operators": [*EXACT["operators"], "/", "//", "%", "**", "<", "&"],
}

# These round several times, and may be given a number, so all their loops are tried in each form.
COMPOUND = ("multiply", "true_divide", "floor_divide", "remainder", "divmod", "fmod", "power")
COMPOUND += ("float_power", "arctan2", "hypot", "logaddexp", "logaddexp2")


def expression(rng, depth, leaves, names):
    if depth == 0:
        return rng.choice(leaves)
    a, b, c = (expression(rng, rng.integers(depth), leaves, names) for _ in range(3))
    sign, number = rng.choice(names["operators"]), rng.choice(["2", "0.3", "k", "np.float32(3)"])
    xp = rng.choice(["cp", "np"])
    return rng.choice(
        [
            *[f"({a} {sign} {b})"] * 4,
            f"({a} {sign} {number})",
            f"({number} {sign} {a})",
            f"{xp}.{rng.choice(names['unary'])}({a})",
            f"{xp}.{rng.choice(names['binary'])}({a}, {b})",
            f"{xp}.where({a} > {b}, {c}, 1)",
            f"({a}).astype('{rng.choice(['f4', 'f8'])}')",
            f"({a} * cp.roll({rng.choice(leaves)}, 2, -1))",
        ]
    )


@fuses
@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.cover(share=0.25)
@pytest.mark.parametrize("seed", range(100))
def test_a_statement_gives_what_stock_gives(bench, seed):
    rng = np.random.default_rng([seed, 1])
    shape = rng.choice([3, 8, 33, 130], rng.integers(1, 3)).tolist()
    dtypes = ["f4", "f4", "f8", "i4", "i2"] + ["f2", "u1", "c8"] * (not bench.is_emulated)
    given = {name: random_view(rng, shape, rng.choice(dtypes), name == "z") for name in "xyz"}
    target, leaves = [("r =", "xyz"), ("x[...] =", "xyz"), ("x -=", "xyz"), ("x[1:] +=", None)][
        seed % 8 // 2
    ]
    leaves = list(leaves or ["x[:-1]", "x[1:]", "y[1:]"])
    names = EXACT if bench.is_emulated else ON_GPU
    line = f"{target} ({expression(rng, 3, leaves, names)} + x{'[1:]' * ('[1' in target)}) * 2"
    error = bench.check(line, k=3, **given)
    # Only a costly operand of a broadcast, an overlap, or a cast of a cast takes its own launch.
    most = 2 + line.count("')).astype") if bench.is_emulated else 5
    assert error or 1 <= bench.launches <= most, line


def loops_to_try():
    """Each ufunc has one turn, with a loop and operands of its own. The compound ones have all."""
    if not has_gpu():
        return []
    import cupy
    import cupyx.scipy.special

    found = []
    for prefix, module in ("cp", cupy), ("special", cupyx.scipy.special):
        names = {each: name for name, each in vars(module).items() if isinstance(each, cupy.ufunc)}
        for number, (ufunc, name) in enumerate(names.items()):
            loops = list(dict.fromkeys(types.partition("->")[0] for types in ufunc.types))
            inexact = [each for each in loops if re.fullmatch("[il]*[efdFD]+[il]*", each)]
            loops = inexact or [each for each in loops if re.fullmatch("[?bhil]+", each)]
            forms = ["x0", "x1", "x2"][: ufunc.nin]
            forms = [forms] + [
                [other if k == place else each for k, each in enumerate(forms)]
                for place in range(ufunc.nin * (ufunc.nin > 1))
                for other in [f"x{place}[:, :1]"] + [f"n{place}"] * (module is cupy)
            ]
            cases = [
                (f"{prefix}.{name}({', '.join(form)})", codes) for form in forms for codes in loops
            ]
            if ufunc.name.removeprefix("cupy_") in COMPOUND:
                found += [case for case in cases if ":1" not in case[0] or case[1] in ("ff", "FF")]
            else:
                found.append(cases[number % len(cases)])
    return found


@pytest.mark.gpu
@pytest.mark.parametrize(("call", "codes"), loops_to_try())
def test_a_ufunc_of_cupys_keeps_its_bits(monkeypatch, every_case, failed_builds, call, codes):
    if not every_case and call.startswith("special") and zlib.crc32(call.encode()) % 4:
        pytest.skip("special functions compile slowly, so most wait for --every-case")
    import cupy
    import cupyx.scipy.special

    monkeypatch.setenv("CUPYX_COMPILE", "wait")
    rng, given = np.random.default_rng(0), {"special": cupyx.scipy.special}
    for k, code in enumerate(codes):
        given[f"x{k}"] = hard_values(rng, code)
        given[f"n{k}"] = np.dtype(code).type(0.7 + 1.6j if code in "FD" else 2.3)
    if "lpmv" in call:
        # CuPy's own kernel never ends for an infinite order or degree, since it counts up to them.
        given |= {f"x{k}": values(given["x2"].shape, codes[k], k) for k in (0, 1)}
    bench = Bench(cupy, False, monkeypatch)
    if bench.check(f"r = {call}", **given):
        failed_builds.clear()  # CuPy lists some loops that do not compile, such as complex `hypot`.
    else:
        assert bench.launches == 1


def hard_values(rng, code):
    dtype, shape = np.dtype(code), (256, 67)
    if dtype.kind in "biu":
        return values(shape, dtype, rng.integers(99))
    found = rng.standard_normal(shape) * rng.choice([0.3, 0.3, 3, 30], shape)
    found = (found + 1j * rng.standard_normal(shape) if dtype.kind == "c" else found).astype(dtype)
    info = np.finfo(dtype)
    for special in np.nan, np.inf, -np.inf, 0.0, -0.0, info.tiny / 4, info.max, 1, 88.9:
        found.flat[rng.integers(found.size, size=40)] = special
    return found
