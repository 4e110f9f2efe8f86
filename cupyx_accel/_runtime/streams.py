"""The streams that we launch on: each stays alive until it is idle, and has memory of its own.

The driver reuses the handle of a stream that was dropped, even while its work still runs. CuPy's
pools go by handle, and would give that work's memory to the new stream. So we do not let go of a
stream before its work is done.
"""

import collections
import contextlib
import sys
import threading
from typing import Any

from cupyx_accel._runtime.gpu import Gpu, gpu

# Kernels on one stream run in turn. So they can share scratch, and zeros if they restore them.
RESIDENT_ZERO_BYTES = 64 << 10
RESIDENT_SCRATCH_BYTES = 192 << 10

# These are the handles of the default streams, which are never destroyed.
_LEGACY, _PER_THREAD = (0, 1), 2


class Lease:
    """One thread's use of one stream."""

    __slots__ = ("_memory", "_owner", "handle", "is_borrowed", "stream", "zeros")

    def __init__(self, owner: "Streams", stream: Any, is_borrowed: bool, memory: Any) -> None:
        self._owner, self.stream, self._memory = owner, stream, memory
        self.handle: int = stream.ptr
        self.is_borrowed = is_borrowed  # its owner may destroy it, so it gets no resident memory
        self.zeros: int = 0 if memory is None else memory.ptr  # the scratch follows them

    def reserve(self) -> int:
        """Return the address of the zeros, which are made at their first use."""
        self._memory = self._owner.zeroed_memory(self.handle)
        self.zeros = int(self._memory.ptr)
        return self.zeros

    def __del__(self, is_finalizing: Any = sys.is_finalizing) -> None:
        if not (self.is_borrowed or is_finalizing()):
            self._owner.retire(self.stream, self._memory)


class _ThreadState(threading.local):
    lease: Lease | None = None
    per_thread: Lease | None = None


class Streams:
    """The streams of one device. No method takes a lock, since a signal handler may re-enter."""

    def __init__(self, cuda: Gpu, device: int) -> None:
        self._cuda, self._device = cuda, device
        self._retired: collections.deque[tuple[Any, Any]] = collections.deque()
        self._spare: list[Any] = []
        self.thread = _ThreadState()

    def lease(self) -> Lease:
        """Return the lease of the current stream. Hold it until the work is queued."""
        cuda, thread = self._cuda, self.thread
        lease, stream = thread.lease, cuda.current_stream()
        if lease is not None and lease.stream is stream:
            return lease
        # The driver needs a context in this thread, which this call binds.
        cuda.set_device(self._device)
        if stream.ptr == _PER_THREAD:
            lease = thread.per_thread = thread.per_thread or Lease(self, stream, False, None)
            lease.stream = stream
        elif self._is_borrowed(stream):
            lease = Lease(self, stream, True, None)
        else:
            lease = Lease(self, stream, False, self._take_back(stream))
        thread.lease = lease
        return lease

    def _is_borrowed(self, stream: Any) -> bool:
        """Return whether somebody other than CuPy may destroy the stream's handle."""
        kinds = self._cuda.cupy.cuda
        if not isinstance(stream, kinds.Stream):
            return isinstance(stream, kinds.ExternalStream)
        # `Stream.from_external` marks its streams privately. Without the mark, none is surely ours.
        is_own = stream.ptr in _LEGACY or getattr(stream, "_foreign_stream_ref", True) is None
        return not is_own

    def retire(self, stream: Any, memory: Any) -> None:
        if stream.ptr != _PER_THREAD:
            self._retired.append((stream, memory))
            return
        # The thread is ending, and a new one may get its identity, by which CuPy's pool goes.
        with contextlib.suppress(RuntimeError):
            self._cuda.set_device(self._device)
            stream.synchronize()
            self._keep(memory)

    def zeroed_memory(self, handle: int) -> Any:
        with contextlib.suppress(IndexError):
            return self._spare.pop()
        memory = self._cuda.persistent(RESIDENT_ZERO_BYTES + RESIDENT_SCRATCH_BYTES)
        self._cuda.memset(memory.ptr, 0, RESIDENT_ZERO_BYTES, handle)
        return memory

    def _keep(self, memory: Any) -> None:
        if memory is not None:
            self._spare.append(memory)

    def _take_back(self, wanted: Any) -> Any:
        """Return the memory that a stream had before, and let go of idle streams on the way."""
        # Asking a stream whether it is done can invalidate a capture.
        may_ask = not self._is_capturing(wanted)
        for _ in range(len(self._retired)):
            try:
                stream, memory = self._retired.popleft()
            except IndexError:
                break
            if stream.ptr == wanted.ptr:
                return memory
            if may_ask and stream.ptr not in _LEGACY and self._is_idle(stream):
                self._keep(memory)
            else:
                self._retired.append((stream, memory))
        return None

    def _is_capturing(self, stream: Any) -> bool:
        return stream.ptr not in _LEGACY and self._cuda.is_capturing(stream.ptr)

    def _is_idle(self, stream: Any) -> bool:
        return not self._is_capturing(stream) and stream.done


def streams(device: int) -> Streams:
    known: dict[int, Streams] = gpu().streams
    return known.get(device) or known.setdefault(device, Streams(gpu(), device))
