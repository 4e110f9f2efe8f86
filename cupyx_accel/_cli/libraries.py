"""What `info` says of the libraries that the overrides patch."""

import importlib
import importlib.util
from collections.abc import Iterator

from cupyx_accel._model.errors import UnavailableError
from cupyx_accel._overrides.libraries import LIBRARIES
from cupyx_accel._overrides.switch import overrides, unpatched_seams
from cupyx_accel._runtime.gpu import gpu


def describe_libraries() -> Iterator[tuple[str, str]]:
    """Yield each one's name and state. Only importing a library shows whether its seams fit."""
    for package, modules in LIBRARIES.items():
        if importlib.util.find_spec(package) is None:
            yield package, "not installed"
            continue
        try:
            gpu()
            with overrides():
                for name in modules:
                    importlib.import_module(name)
                problems = [f"{name} is not patched: {why}" for name, why in unpatched_seams()]
        except (ImportError, UnavailableError) as error:
            yield package, f"not patched: {error}"
            continue
        own = [each for each in problems if each.startswith(f"{package}.")]
        version = getattr(importlib.import_module(package), "__version__", "")
        yield package, f"{version} {'; '.join(own) or 'patched'}".lstrip()
