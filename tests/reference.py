"""Expected values from NumPy in extended precision, and the error that a sound kernel may make."""

import warnings

import numpy as np

REDUCTIONS = [
    *("sum", "prod", "min", "max", "ptp", "argmin", "argmax", "mean", "var", "std"),
    *("any", "all", "count_nonzero", "logsumexp"),
    *("nansum", "nanprod", "nanmin", "nanmax", "nanargmin", "nanargmax"),
    *("nanmean", "nanvar", "nanstd"),
]
SCANS = ["cumsum", "cumprod", "nancumsum", "nancumprod", "cummin", "cummax", "logcumsumexp"]


def _truths(function, shape, dtype, generator):
    """Zeros among other values, in such numbers that either answer comes up along each axis."""
    draws = np.asarray(generator.random(shape))
    rare = 0.7 / max(draws.size, 1) ** (1 / max(draws.ndim, 1))
    is_true = draws < {"any": rare, "all": 1 - rare}.get(function, 0.5)
    # A cast to an integer would lose the fraction, and one to a real the imaginary number.
    truths = {"f": [0.25, -3, np.nan], "c": [0.25j, -3, np.nan], "i": [-128, 2]}
    values = generator.choice(truths.get(dtype.kind, [128, 2]), shape)
    return np.where(is_true, values, 0).astype(dtype)


def sample(function, shape, dtype, seed=0):
    """Values with ties, that keep products and exponentials in range; NaNs if they are skipped."""
    generator, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if function in ("any", "all", "count_nonzero"):
        return _truths(function, shape, dtype, generator)
    if dtype.kind == "b":
        return generator.random(shape) < 0.5
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        low, high = (0, 9) if function.startswith("log") else (limits.min, limits.max)
        return generator.integers(low, high, shape, dtype, endpoint=True) | ("prod" in function)
    values = np.asarray(generator.normal(0.5, 2, shape))
    if dtype.kind == "c":
        values = values + 1j * generator.normal(0, 1, shape)
    if "prod" in function:
        values = np.asarray(np.exp(values / 4096 - 1 / 8192) * generator.choice([-1, 1], shape))
    elif "min" in function or "max" in function:
        values = np.asarray(values.round())
    if function.startswith("nan"):
        values[generator.random(shape) < 0.05] = np.nan
    return values.astype(dtype)


def _numpy(function, x, axis, **options):
    if function in SCANS and axis is None:
        x, axis = x.reshape(-1), 0
    if function in ("cummin", "cummax"):
        return getattr(np, f"{function[3:]}imum").accumulate(x, axis)
    if not function.startswith("log"):
        return getattr(np, function)(x, axis=axis, **options)
    if x.dtype.kind == "c":
        return np.log(_numpy("cumsum" if function in SCANS else "sum", np.exp(x), axis, **options))
    method = np.logaddexp.accumulate if function in SCANS else np.logaddexp.reduce
    return method(x if x.dtype.kind == "f" else x.astype(float), axis, **options)


def _conditioning(function, x, axis, exact, **options):
    """The size of the numbers whose rounding errors reach the result."""
    if function.endswith(("sum", "mean")):
        return _numpy(function, abs(x), axis, **options)
    if function.endswith("prod"):
        return abs(exact) * np.sqrt(x.size + 1)
    if function.startswith("log"):
        without_phases = _numpy(function, x.real, axis, **options)
        return (1 + abs(without_phases)) * np.exp(without_phases - exact.real)
    return abs(exact) if function.endswith(("var", "std")) else 0


def assert_right(function, got, x, axis=None, **options):
    """`got` must have NumPy's shape and dtype, and the exact value but for rounding."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        plain = np.asarray(_numpy(function, x, axis, **options))
        assert (got.shape, got.dtype) == (plain.shape, plain.dtype)
        if plain.dtype.kind not in "fc":
            np.testing.assert_array_equal(got, plain)
            return

        extended = x.astype(np.result_type(x.dtype, np.longdouble))
        exact = np.asarray(_numpy(function, extended, axis, **options))
        limits = np.finfo(got.dtype)
        accumulation = 1e-13 if limits.bits == 64 else 2e-6
        scale = _conditioning(function, extended, axis, exact, **options)
        bound = accumulation * scale + limits.eps * abs(exact) + limits.smallest_subnormal
        error = got - exact
        if function.startswith("log") and got.dtype.kind == "c":
            error = error.real + 1j * np.angle(np.exp(1j * error.imag))
        identical = (got == exact.astype(got.dtype)) | (np.isnan(got) & np.isnan(exact))
        wrong = ~(identical | ((abs(error) <= bound) & np.isfinite(exact)))
    assert not wrong.any(), f"{got[wrong][:3]} for {exact[wrong][:3]} at {np.argwhere(wrong)[:3]}"
