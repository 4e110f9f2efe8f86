"""Running on the GPU that holds a call's arrays, which need not be the current one."""

from typing import Any

from cupyx_accel._backends.base import Runner
from cupyx_accel._runtime.gpu import gpu


def on_device(device: int, function: Runner) -> Runner:
    """Return the function, called with `device` current."""
    current_device, set_device = gpu().current_device, gpu().set_device

    def run(*arrays: Any) -> Any:
        previous = current_device()
        if previous == device:
            return function(*arrays)
        set_device(device)
        try:
            return function(*arrays)
        finally:
            set_device(previous)

    return run
