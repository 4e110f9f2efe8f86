"""Whichever allocation fails: CuPy's own error, intact arrays, and a next call that works."""

import numpy as np
import pytest

import cupyx_accel as ca
from tests.families import FAMILIES


def fail_each_allocation(call, after_failure):
    """Gives the result of the first call in which every allocation was allowed."""
    import cupy

    allocate = cupy.cuda.get_allocator()
    for allowed in range(20):
        remaining = iter(range(allowed))

        def scarce(nbytes, remaining=remaining):
            if next(remaining, None) is None:
                raise cupy.cuda.memory.OutOfMemoryError(nbytes, 0)
            return allocate(nbytes)

        try:
            with cupy.cuda.using_allocator(scarce):
                result = call()
        except cupy.cuda.memory.OutOfMemoryError:
            after_failure()
        else:
            assert allowed > 0
            return result
    raise AssertionError("the call never succeeded")


def check_family(machine, family):
    values = family.values()
    x = machine.array(values)
    result = fail_each_allocation(
        lambda: machine.call(family, x),
        lambda: np.testing.assert_array_equal(machine.get(x), values),
    )
    family.check(machine.get(result), values)


@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_native(native, family):
    check_family(native, family)


def test_every_back_end(on_gpu):
    check_family(on_gpu, FAMILIES[1])


@pytest.mark.parametrize("shift", [0, 1])
def test_a_scan_over_its_input_is_never_half_written(native, shift):
    x = native.array(np.ones(50_001, "i8"))
    out = x[shift:][:50_000]
    fail_each_allocation(
        lambda: ca.cumsum(x[:50_000], out=out),
        lambda: np.testing.assert_array_equal(native.get(x), 1),
    )
    np.testing.assert_array_equal(native.get(out), np.arange(1, 50_001))


@pytest.mark.gpu
def test_a_result_too_large_for_the_gpu():
    import cupy

    x = cupy.broadcast_to(cupy.ones(1, "f8"), (2**37,))
    with pytest.raises(cupy.cuda.memory.OutOfMemoryError):
        ca.cumsum(x)
    assert ca.cumsum(x[:3]).tolist() == [1, 2, 3]
