"""Runs lines of CuPy code in stock and under the overrides, on the emulator and on a GPU."""

import contextlib
import sys

import numpy as np
import pytest

import cupyx_accel as ca
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._statements.bytecode import IS_UNDERSTOOD
from tests.emulator.stock_kernels import emulate_stock_kernels

fuses = pytest.mark.skipif(not IS_UNDERSTOOD, reason=f"Python {sys.version} fuses no statements")


class Bench:
    """Runs lines of CuPy code in stock and under the overrides. The emulator's stock is NumPy."""

    def __init__(self, cupy, is_emulated, monkeypatch):
        self.cupy, self.is_emulated, self.launches = cupy, is_emulated, 0
        self.to_device, self.to_host = gpu().to_device, gpu().to_host
        launch = gpu().launch

        def counted(*arguments):
            self.launches += 1
            launch(*arguments)

        monkeypatch.setattr(gpu(), "launch", counted)

    def described(self, value):
        if isinstance(value, tuple):
            return [self.described(each) for each in value]
        if not isinstance(value, self.cupy.ndarray):
            return type(value)
        return type(value), value.dtype, value.shape, value.strides, self.to_host(value)

    def outcome(self, lines, arrays, overridden, **names):
        """The error's type, or `r` and the arrays afterwards. An array is values and a view."""
        given = {name: view(self.to_device(values)) for name, (values, view) in arrays.items()}
        space = {"np": np, **names}
        body = lines.replace("\n", "\n    ")
        case = f"def case({', '.join(given)}):\n    r = None\n    {body}\n    return r"
        # Calls through an imported module compile differently, so `cp` is imported and `np` is not.
        exec(f"import cupy as cp\n{case}", space)
        self.launches = 0
        try:
            with ca.overrides() if overridden else contextlib.nullcontext():
                result = space["case"](**given)
        except Exception as error:
            result, space["error"] = None, type(error)
        owners = (each if each.base is None else each.base for each in given.values())
        return [space.get("error"), *map(self.described, (result, *owners))]

    def check(self, lines, launches=None, rtol=0, **given):
        """NumPy arrays, alone or with a view, are arguments. All else is a global."""
        arrays = {
            name: each if isinstance(each, tuple) else (each, lambda x: x)
            for name, each in given.items()
            if isinstance(each, np.ndarray) or (type(each) is tuple and callable(each[-1]))
        }
        names = {name: each for name, each in given.items() if name not in arrays}
        expected = self.outcome(lines, arrays, False, **names)
        found = self.outcome(lines, arrays, True, **names)
        assert_same(found, expected, rtol, lines)
        assert launches in (None, self.launches), f"{self.launches} launches for {lines}"
        return expected[0]


def assert_same(found, expected, rtol=0, note=""):
    """Bit for bit, but that any NaN equals any other."""
    if isinstance(expected, list | tuple):
        assert isinstance(found, type(expected)), note
        for pair in zip(found, expected, strict=True):
            assert_same(*pair, rtol, note)
    elif not isinstance(expected, np.ndarray):
        assert found == expected, note
    elif rtol and expected.dtype.kind in "fc":
        np.testing.assert_allclose(found, expected, rtol, rtol, err_msg=note)
    else:
        for own, wanted in (found.real, expected.real), (found.imag, expected.imag):
            bits = f"u{wanted.itemsize}"
            differs = (own.view(bits) != wanted.view(bits)) & ((own == own) | (wanted == wanted))
            assert not differs.any(), f"{note}: {own[differs][:3]}, not {wanted[differs][:3]}"


@pytest.fixture(params=["emulator", pytest.param("gpu", marks=pytest.mark.gpu)])
def bench(request, monkeypatch):
    monkeypatch.setenv("CUPYX_COMPILE", "wait")
    if request.param == "emulator":
        emulate_stock_kernels(request.getfixturevalue("emulator"), monkeypatch)
    return Bench(gpu().cupy, request.param == "emulator", monkeypatch)


def values(shape, dtype="f4", seed=0):
    """Small enough that sums and products of a few are exact in every dtype of four bytes."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    found = rng.integers(0 if dtype.kind == "u" else -40, 41, shape)
    if dtype.kind == "c":
        found = found + 1j * rng.integers(-40, 41, shape)
    return np.asarray(found if dtype.kind in "iu" else (found + 0.5) / 4).astype(dtype)
