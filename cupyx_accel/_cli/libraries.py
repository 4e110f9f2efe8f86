"""What `info` says of the libraries that the overrides patch."""

import importlib
import importlib.util
from collections.abc import Iterator

from cupyx_accel._overrides.libraries import LIBRARIES, missing_modules
from cupyx_accel._overrides.switch import overrides, unpatched_seams
from cupyx_accel._runtime.gpu import gpu


def _state(package: str) -> str:
    """Only importing a library shows whether its seams fit."""
    gpu()
    with overrides():
        version = getattr(importlib.import_module(package), "__version__", "")
        for name in LIBRARIES.get(package, {}).keys() - missing_modules():
            importlib.import_module(name)
        own = [each for each in unpatched_seams() if each[0].startswith(f"{package}.")]
    problems = "; ".join(f"{name} is not patched: {why}" for name, why in own)
    return f"{version} {problems or 'patched'}".lstrip()


def describe_libraries() -> Iterator[tuple[str, str]]:
    """Yield each one's name and state."""
    for package in ("cupy", *LIBRARIES):
        try:
            state = _state(package) if importlib.util.find_spec(package) else "not installed"
        except Exception as error:  # a broken installation may raise anything
            state = f"not patched: {error}"
        yield package, state
