"""Acting on modules as soon as they are imported, without importing them."""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, cast


class _Loader:
    """Stands in for a module's own loader until the module runs."""

    def __init__(self, loader: Any, then: Callable[[str, ModuleType], None]) -> None:
        self._loader, self._then = loader, then

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._then(module.__spec__.name, module)


class ImportWatcher:
    """Once started, calls `then` on each module with a wanted name, present or to come."""

    def __init__(self, is_wanted: Callable[[str], bool], then: Callable[[str, ModuleType], None]):
        self._is_wanted, self._then = is_wanted, then

    def start(self) -> None:
        # A new list each time, since another thread may be going through the old one.
        sys.meta_path = [self, *sys.meta_path]
        for name, module in sys.modules.copy().items():
            if module is not None and self._is_wanted(name):
                self._then(name, module)

    def stop(self) -> None:
        sys.meta_path = [each for each in sys.meta_path if each is not self]

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        finders = sys.meta_path
        if not self._is_wanted(name) or self not in finders:
            return None
        later = (each for each in finders[finders.index(self) + 1 :] if hasattr(each, "find_spec"))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in later)), None)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = cast(Any, _Loader(spec.loader, self._then))
        return spec
