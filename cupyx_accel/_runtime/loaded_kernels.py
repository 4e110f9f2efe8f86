"""The kernels that are loaded. Users' formulas have no end, so theirs are unloaded in time."""

import collections
import weakref
from typing import Any

from cupyx_accel._model.plan import Program

# This many of the latest kernels stay loaded, beside those that plans still hold.
MAX_IDLE_KERNELS = 256


class LoadedKernel:
    """A kernel on a device. CuPy unloads its module once nothing holds this object."""

    def __init__(self, function: Any) -> None:
        self._function = function
        self.ptr: int = function.ptr
        self.shared_bytes = 0  # the most dynamic shared memory that it has been allowed


class LoadedKernels:
    def __init__(self) -> None:
        self._alive = weakref.WeakValueDictionary[tuple[int, Program], LoadedKernel]()
        self._recent: collections.deque[LoadedKernel] = collections.deque(maxlen=MAX_IDLE_KERNELS)
        self._pinned: set[LoadedKernel] = set()

    def __len__(self) -> int:
        return len(self._alive)

    def find(self, device: int, program: Program) -> LoadedKernel | None:
        return self._alive.get((device, program))

    def add(self, device: int, program: Program, function: Any) -> LoadedKernel:
        kernel = self._alive[device, program] = LoadedKernel(function)
        if program.may_unload:
            self._recent.append(kernel)
        else:
            self.pin(kernel)
        return kernel

    def pin(self, kernel: LoadedKernel) -> None:
        """Keep the kernel loaded for good. A graph holds one without telling us how long."""
        self._pinned.add(kernel)
