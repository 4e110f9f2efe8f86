"""Plans, kernels and scratch belong to a device."""

import numpy as np
import pytest

import cupyx_accel as ca


def on_both(emulator, values):
    arrays = []
    for device in (1, 0):
        emulator.set_device(device)
        arrays.insert(0, emulator.to_device(values))
    return arrays


def test_each_device_gets_its_own_plan_kernel_and_memory(emulator):
    for device, x in enumerate(on_both(emulator, np.ones(70_000, "f4"))):
        result = ca.sum(x)
        assert (result.data.device_id, emulator.to_host(result)) == (device, 70_000)
        assert emulator.current_device() == 0
    assert sorted(device for device, _ in emulator._kernels._alive) == [0, 1]


def test_arrays_on_two_devices(emulator):
    first, second = on_both(emulator, np.ones((2, 2)))
    ca.cumsum(first, 0, out=emulator.to_device(np.ones((2, 2))))
    with pytest.raises(ValueError, match="out is on GPU 1, but a is on GPU 0"):
        ca.cumsum(first, 0, out=second)
    with pytest.raises(ValueError, match="b is on GPU 0, but a is on GPU 1"):
        ca.matmul(second, first)


def test_the_current_device_is_restored_after_an_error(emulator):
    _, x = on_both(emulator, np.ones(3))
    emulator.kernel = None
    with pytest.raises(TypeError):
        ca.sum(x)
    assert emulator.current_device() == 0


def test_on_two_real_gpus(on_gpu):
    import cupy

    if cupy.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("needs two GPUs")
    for device in (0, 1):
        with cupy.cuda.Device(device):
            x = cupy.ones((300, 300), "f4")
        results = on_gpu.call(ca.sum, x, 1), ca.matmul(x, x)
        assert [(each.device.id, each.get().max()) for each in results] == [(device, 300)] * 2
