"""Every kernel and copy of the process, whoever launched it, through NVIDIA's CUPTI.

A callback at each launch notes the user's line under the launch's correlation id. The GPU's own
record of the work arrives later with the same id.
"""

import contextlib
import re
import threading
from array import array
from collections.abc import Iterator
from typing import Any

import numpy as np

from cupyx_accel._dispatch.call_sites import NOWHERE, Site, call_site
from cupyx_accel._dispatch.devices import on_device
from cupyx_accel._dispatch.tally import Row
from cupyx_accel._model.errors import UnavailableError
from cupyx_accel._report.usage import Usage, Work
from cupyx_accel._runtime.gpu import gpu

_LAUNCHES = re.compile(r"cu(da)?(Launch|GraphLaunch|Memcpy|Memset)")
_MAX_CALLBACK_ID, _BUFFER_BYTES = 1024, 2**22
# A millisecond has _NANOSECONDS. Gaps below _SHORT_GAP nanoseconds count as those of a loop.
_NANOSECONDS, _SHORT_GAP = 1e6, 200_000
# This replaces a kernel's number in the record of a wait for a compiler.
_COMPILING = 0


def _cupti() -> Any:
    try:
        from cupti import cupti
    except ImportError as error:
        raise UnavailableError("install the `report` extra, which has NVIDIA's CUPTI") from error
    return cupti


class Tracer:
    """A clock that sees every launch.

    Making one raises UnavailableError if CUPTI is missing, or if another profiler is using it.
    """

    def __init__(self) -> None:
        self._cupti = cupti = _cupti()
        self._thread, self._lock = threading.local(), threading.RLock()
        self._accounts: dict[tuple[Site, Row | None], int] = {(NOWHERE, None): 0}
        self._kernels = {"": _COMPILING}
        # A long run has millions of launches, so each takes only a few words.
        self._account_of_id, self._records = array("I"), array("q")
        kinds = cupti.ActivityKind
        self._kinds = kinds.CONCURRENT_KERNEL, kinds.MEMCPY, kinds.MEMCPY2, kinds.MEMSET
        self._entering = cupti.ApiCallbackSite.API_ENTER
        with contextlib.ExitStack() as undo:
            try:
                self._start(undo)
            except (cupti.cuptiError, RuntimeError) as error:
                raise UnavailableError(f"CUPTI must be free to start, but gave {error}") from error
            self._undo = undo.pop_all()

    def _start(self, undo: contextlib.ExitStack) -> None:
        cupti = self._cupti
        subscriber = cupti.subscribe(self._on_launch, None)
        undo.callback(cupti.unsubscribe, subscriber)
        for domain in cupti.CallbackDomain.DRIVER_API, cupti.CallbackDomain.RUNTIME_API:
            for number in range(1, _MAX_CALLBACK_ID):
                with contextlib.suppress(cupti.cuptiError):  # the numbers have gaps
                    if _LAUNCHES.match(cupti.get_callback_name(domain, number)):
                        cupti.enable_callback(1, subscriber, domain, number)
        cupti.activity_register_callbacks(lambda: (_BUFFER_BYTES, 0), self._on_records)
        undo.callback(cupti.activity_flush_all, 1)
        for kind in self._kinds:
            cupti.activity_enable(kind)
            undo.callback(cupti.activity_disable, kind)

    @contextlib.contextmanager
    def charging(self, row: Row, site: Site, device: int) -> Iterator[None]:
        outer, self._thread.account = vars(self._thread).get("account"), (site, row)
        try:
            yield
        finally:
            self._thread.account = outer

    @contextlib.contextmanager
    def compiling(self) -> Iterator[None]:
        start = self._cupti.get_timestamp()
        try:
            yield
        finally:
            self._records.extend((start, self._cupti.get_timestamp(), 0, _COMPILING))

    def _on_launch(self, unused: None, domain: int, number: int, call: Any) -> None:
        if call.callback_site != self._entering:
            return
        account = vars(self._thread).get("account") or (call_site(), None)
        with self._lock:
            by_id, known = self._account_of_id, self._accounts
            by_id.frombytes(bytes(by_id.itemsize * max(call.correlation_id + 1 - len(by_id), 0)))
            by_id[call.correlation_id] = known.setdefault(account, len(known))

    def _name_of(self, record: Any) -> str:
        kinds, copies = self._cupti.ActivityKind, self._cupti.ActivityMemcpyKind
        if record.kind == kinds.CONCURRENT_KERNEL:
            return str(record.name)
        if record.kind == kinds.MEMSET:
            return "a fill"
        names = {copies.DTOH: "a copy to the host", copies.HTOD: "a copy from the host"}
        return names.get(record.copy_kind, "a copy")

    def _on_records(self, records: list[Any]) -> None:
        for each in records:
            if each.kind in self._kinds and each.end:  # unfinished work has no end
                kernel = self._kernels.setdefault(self._name_of(each), len(self._kernels))
                self._records.extend((each.start, each.end, each.correlation_id, kernel))

    def wait(self) -> None:
        for device in _devices_in_use():
            on_device(device, gpu().cupy.cuda.runtime.deviceSynchronize)()

    def stop(self) -> Usage:
        self._undo.close()
        records = np.array(self._records).reshape(-1, 4)
        starts, ends, ids, kernels = records[records[:, 0].argsort()].T
        is_launch = kernels != _COMPILING
        if not is_launch.any():
            return Usage([], 0)
        # The time before the first launch is the program's start, and no line's fault.
        idle = _gaps(starts, ends)[is_launch]
        starts, ends, ids, kernels = (each[is_launch] for each in (starts, ends, ids, kernels))
        idle[0] = 0
        accounts = np.pad(np.array(self._account_of_id, int), (0, 1)).take(ids, mode="clip")
        keys, groups = np.unique(accounts * len(self._kernels) + kernels, return_inverse=True)
        times, gaps = (np.bincount(groups, each / _NANOSECONDS) for each in (ends - starts, idle))
        owners, names = list(self._accounts), list(self._kernels)
        work = []
        for key, time, count, gap in zip(keys, times, np.bincount(groups), gaps, strict=True):
            site, row = owners[key // len(names)]
            work.append(Work(site, row, names[key % len(names)], time, int(count), gap))
        busy = ends.max() - starts[0] - _gaps(starts, ends).sum()
        return Usage(work, busy / _NANOSECONDS, idle[idle < _SHORT_GAP].sum() / _NANOSECONDS)


def _gaps(starts: Any, ends: Any) -> Any:
    """Return for each interval the idle time since all the earlier ones ended."""
    return np.pad(np.maximum(starts[1:] - np.maximum.accumulate(ends)[:-1], 0), (1, 0))


def _devices_in_use() -> list[int]:
    """Return the GPUs that have a context. Waiting for any other would start CUDA there."""
    from cuda.bindings import driver

    states = map(driver.cuDevicePrimaryCtxGetState, range(gpu().device_count()))
    return [device for device, (_, _, is_active) in enumerate(states) if is_active]
