"""Compiled kernels on disk. The cache is disposable: any trouble with it is only a miss."""

import contextlib
import hashlib
import os
import uuid
from pathlib import Path

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def _directory() -> Path | None:
    """Return our folder within CuPy's cache, or None. CuPy's two cache settings apply."""
    if os.environ.get("CUPY_CACHE_IN_MEMORY") == "1":
        return None
    root = os.environ.get("CUPY_CACHE_DIR") or os.path.expanduser("~/.cupy/kernel_cache")
    return Path(root, "cupyx_accel")


def _checksum(key: str, binary: bytes) -> bytes:
    return hashlib.sha256(key.encode() + binary).digest()


def load(key: str) -> bytes | None:
    directory = _directory()
    if directory is None:
        return None
    try:
        stored = (directory / key).read_bytes()
    except OSError:
        return None
    binary = stored[_CHECKSUM_BYTES:]
    return binary if stored[:_CHECKSUM_BYTES] == _checksum(key, binary) else None


def store(key: str, binary: bytes) -> None:
    directory = _directory()
    if directory is None:
        return
    # The file is renamed into place, so that no other process sees half a file.
    draft = directory / f"{key}.{uuid.uuid4().hex}"
    try:
        directory.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(_checksum(key, binary) + binary)
        draft.replace(directory / key)
    except OSError:
        with contextlib.suppress(OSError):
            draft.unlink()
