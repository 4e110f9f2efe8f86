"""Turning the overrides on and off, for the whole process."""

import contextlib
import importlib.util
import threading
from collections.abc import Iterator
from types import ModuleType

from cupyx_accel._overrides import libraries, patches
from cupyx_accel._overrides.imports import ImportWatcher
from cupyx_accel._overrides.replacements import cupy_seams
from cupyx_accel._overrides.routing import switched_on
from cupyx_accel._runtime import background
from cupyx_accel._runtime.gpu import gpu

_lock = threading.RLock()
# A thread takes this lock while it imports a library, so its holder must never wait for an import.
_patch_lock = threading.RLock()
# The overrides are on while anything is in here: `install`, or a token of an open `overrides()`.
_holders: set[object] = set()


def _patch_library(name: str, module: ModuleType) -> None:
    with _patch_lock:
        if switched_on.is_set():
            patches.apply(module, libraries.seams_of(name))


_watcher = ImportWatcher(libraries.has_seam, _patch_library)


def unpatched_seams() -> list[tuple[str, str]]:
    """Return the name of each seam of CuPy or an imported library that is not patched, and why."""
    missing = dict.fromkeys(libraries.missing_modules(), "this version has no such module")
    with _patch_lock:
        return sorted((missing | patches.unpatched).items())


def _hold(holder: object) -> None:
    with _lock:
        if not _holders and importlib.util.find_spec("cupy") is not None:
            background.read_variable()
            patches.apply(gpu().cupy, cupy_seams())
            switched_on.set()
            _watcher.start()
        _holders.add(holder)


def _release(*holders: object) -> None:
    with _lock:
        _holders.difference_update(holders)
        if not _holders:
            _watcher.stop()
            with _patch_lock:
                switched_on.clear()
                patches.undo_all()


def install() -> None:
    """Send reductions, scans and elementwise calls on CuPy arrays to the accelerators.

    The elementwise operations of one statement become one kernel.

    Libraries such as xarray and SciPy are patched too, now or when they are imported. It acts
    on the whole process, and a second call changes nothing. Without CuPy there is nothing to
    override, and it does nothing.

    Examples
    --------
    >>> ca.install()
    >>> np.arange(4).sum()  # NumPy's arrays are never affected
    np.int64(6)
    >>> ca.uninstall()
    """
    _hold(install)


def uninstall() -> None:
    """Put CuPy's and the libraries' own objects back, however the overrides were turned on.

    Examples
    --------
    >>> ca.install()
    >>> ca.uninstall()
    """
    with _lock:
        _release(*_holders)


@contextlib.contextmanager
def overrides() -> Iterator[None]:
    """Turn the overrides on, for the whole process, until this and every other such `with` ends.

    Examples
    --------
    >>> with ca.overrides():
    ...     np.median(np.arange(4))  # accelerated, if this were a CuPy array
    np.float64(1.5)
    """
    token = object()
    _hold(token)
    try:
        yield
    finally:
        _release(token)


def load_ipython_extension(shell: object) -> None:
    """Turn the overrides on for `%load_ext cupyx_accel`."""
    install()


def unload_ipython_extension(shell: object) -> None:
    """Turn the overrides off for `%unload_ext cupyx_accel`."""
    uninstall()
