"""Running a script or a module as Python would, with the overrides on.

Not through runpy, which takes `__main__` away from the program when its top level ends: its threads
and exit handlers could then not pickle its functions.
"""

import builtins
import importlib.util
import os
import pkgutil
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader, SourcelessFileLoader
from types import CodeType, ModuleType
from typing import Any

from cupyx_accel._overrides.switch import install


def run_script(path: str, arguments: list[str]) -> None:
    """`path` may also be a directory or an archive with a `__main__.py`."""
    if not os.path.exists(path):
        raise SystemExit(f"error: there is no script {path!r}")
    whole_path = os.path.join(os.getcwd(), path)
    finder = pkgutil.get_importer(whole_path)
    # `python -m` put the working directory first; for a script, Python puts the script's there.
    if sys.path[:1] == [os.getcwd()]:
        del sys.path[0]
    sys.path.insert(0, whole_path if finder else os.path.dirname(os.path.realpath(path)))
    sys.argv = [path, *arguments]
    install()
    if finder is None:
        loader_type = SourcelessFileLoader if path.endswith(".pyc") else _ScriptLoader
        loader = loader_type("__main__", whole_path)
        _run_as_main(loader.get_code("__main__"), __file__=whole_path, __loader__=loader)
    elif spec := finder.find_spec("__main__"):
        _run_spec(spec)
    else:
        raise SystemExit(f"error: there is no __main__.py in {path!r}")


def run_module(name: str, arguments: list[str]) -> None:
    sys.argv = ["-m", *arguments]
    install()  # first, since finding a module imports the packages around it
    spec = _find(name)
    if spec.submodule_search_locations is not None:
        spec = _find(f"{name}.__main__")
    sys.argv[0] = spec.origin or name
    _run_spec(spec)


class _ScriptLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """Python keeps no bytecode for a script."""
        return self.source_to_code(self.get_data(self.path), self.path)


def _find(name: str) -> ModuleSpec:
    try:
        spec = importlib.util.find_spec(name) if name.partition(".")[0] else None
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # it is there, but something that its package imports is not
        spec = None
    if spec is None:
        raise SystemExit(f"error: there is no module {name!r}")
    return spec


def _run_spec(spec: ModuleSpec) -> None:
    loader: Any = spec.loader
    _run_as_main(
        loader.get_code(spec.name), __file__=spec.origin, __cached__=spec.cached,
        __loader__=loader, __package__=spec.parent, __spec__=spec,
    )  # fmt: skip


def _run_as_main(code: CodeType | None, **attributes: Any) -> None:
    if code is None:
        raise SystemExit(f"error: {sys.argv[0]!r} has no Python code to run")
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update({"__builtins__": builtins, "__cached__": None} | attributes)
    exec(code, vars(main))
