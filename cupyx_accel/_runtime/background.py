"""Compiling that nobody waits for, of kernels whose calls stock CuPy can take meanwhile.

One thread compiles, and makes no call of the CUDA driver, so it cannot disturb a graph capture.
"""

import atexit
import collections
import contextlib
import logging
import os
import threading
import weakref

from cupyx_accel._model.errors import UnavailableError
from cupyx_accel._model.plan import Program
from cupyx_accel._runtime import compiler
from cupyx_accel._runtime.gpu import gpu

VARIABLE, THREAD_NAME = "CUPYX_COMPILE", "cupyx_accel compiler"
# A kernel is compiled once it would have saved this many seconds.
MIN_SAVING = 500e-6

_logger = logging.getLogger("cupyx_accel")

# If this is set, calls wait for the compiler instead of going to stock CuPy.
waits = False


def read_variable() -> None:
    """Set `waits` from CUPYX_COMPILE. Raise ValueError for a value that we do not know."""
    global waits
    value = os.environ.get(VARIABLE) or "background"
    if value not in ("background", "wait"):
        raise ValueError(f"{VARIABLE} must be 'background' or 'wait', not {value!r}")
    waits = value == "wait"


class Job:
    """One program on its way to one GPU."""

    def __init__(self, program: Program, device: int) -> None:
        self._cuda, self._program, self._device = gpu(), program, device
        self._capability = self._cuda.facts(device).compute_capability
        self._is_queued, self._failure = False, ""
        self._kernel = self._cuda.loaded_kernel(program, device)
        self._binary: bytes | None = None
        with contextlib.suppress(UnavailableError):  # a compile will run into that, and say so
            self._binary = None if self._kernel else self._cuda.cached(program, self._capability)
        self.saving = 0.0

    @property
    def is_compiled(self) -> bool:
        return bool(self._kernel or self._binary)

    def compile(self) -> None:
        try:
            self._binary = self._cuda.build(self._program, self._capability)
        except Exception as error:
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        _logger.debug("a kernel failed to build: %s", error)
        self._failure = f"our kernel failed to build: {compiler.first_error(error)}"

    def obstacle(self, saving: float) -> str:
        """Return why a call cannot have the kernel, or "" once it is loaded.

        `saving` is the time that the call would save with it. The GPU must be the current one.
        """
        if waits and not (self.is_compiled or self._failure):
            self.compile()
        if self._binary and not (self._kernel or self._failure):
            try:
                self._kernel = self._cuda.kernel(self._program, self._device, self._binary)
            except RuntimeError as error:
                self._fail(error)
        if self._kernel or self._failure:
            return self._failure
        self.saving += saving
        if self.saving < MIN_SAVING:
            return "too small or rare so far to repay compiling"
        if not self._is_queued:
            self._is_queued = True
            _worker.add(self)
        return "our kernel is being compiled"


_jobs = weakref.WeakValueDictionary[tuple[Program, int], Job]()


def job_for(program: Program, device: int) -> Job:
    return _jobs.get((program, device)) or _jobs.setdefault((program, device), Job(program, device))


class _Worker:
    """Compiles queued jobs on a thread that ends when none is left.

    No call waits for the worker's lock, so none can hang.
    """

    def __init__(self) -> None:
        self._queue = collections.deque[Job]()
        self._busy = threading.Lock()

    def add(self, job: Job) -> None:
        self._queue.append(job)
        if not (self._busy.locked() or compiler.cancelled.is_set()):
            # Python starts no thread once it is shutting down, and the system may have none left.
            with contextlib.suppress(RuntimeError):
                threading.Thread(target=self._work, name=THREAD_NAME, daemon=True).start()

    def _work(self) -> None:
        # The outer loop finds a job that was added while the lock was about to be released.
        while self._has_work() and self._busy.acquire(blocking=False):
            try:
                while self._has_work():
                    job = max(self._queue.copy(), key=lambda each: each.saving)
                    job.compile()
                    self._queue.remove(job)
            finally:
                self._busy.release()

    def _has_work(self) -> bool:
        return bool(self._queue) and not compiler.cancelled.is_set()

    def stop(self) -> None:
        """Cancel, and wait for NVRTC's next checkpoint: it crashes if the process ends first."""
        compiler.cancelled.set()
        with self._busy:
            pass


_worker = _Worker()


def _forget_worker() -> None:
    """Make a new worker, since a fork loses the thread but keeps the lock as it was left."""
    global _worker
    _worker = _Worker()


atexit.register(lambda: _worker.stop())
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_worker)
