"""Turning the overrides on and off, for the whole process."""

import contextlib
import importlib.util
import threading
from collections.abc import Iterator

from cupyx_accel._overrides.replacements import replacements
from cupyx_accel._overrides.routing import switched_on

_lock = threading.RLock()
# The overrides are on while anything is in here: `install`, or a token of an open `overrides()`.
_holders: set[object] = set()
_undo = contextlib.ExitStack()


def _hold(holder: object) -> None:
    with _lock:
        if not _holders and importlib.util.find_spec("cupy") is not None:
            for owner, name, value in replacements():
                if name in vars(owner):
                    _undo.callback(setattr, owner, name, vars(owner)[name])
                else:
                    _undo.callback(delattr, owner, name)
                setattr(owner, name, value)
            switched_on.set()
        _holders.add(holder)


def _release(*holders: object) -> None:
    with _lock:
        _holders.difference_update(holders)
        if not _holders:
            switched_on.clear()
            _undo.close()


def install() -> None:
    """Send CuPy's and NumPy's reductions and scans of CuPy arrays to the accelerators.

    It acts on the whole process, and a second call changes nothing. Without CuPy there is nothing
    to override, and it does nothing.
    """
    _hold(install)


def uninstall() -> None:
    """Put CuPy's own objects back, however the overrides were turned on."""
    with _lock:
        _release(*_holders)


@contextlib.contextmanager
def overrides() -> Iterator[None]:
    """The overrides, for the whole process, until this and every other such `with` has ended."""
    token = object()
    _hold(token)
    try:
        yield
    finally:
        _release(token)


def load_ipython_extension(shell: object) -> None:
    """What `%load_ext cupyx_accel` calls."""
    install()


def unload_ipython_extension(shell: object) -> None:
    """What `%unload_ext cupyx_accel` calls."""
    uninstall()
