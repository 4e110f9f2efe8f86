"""Running a script or a module as Python would, with the overrides on."""

import importlib.util
import os
import runpy
import sys

from cupyx_accel._overrides.switch import install


def run_script(path: str, arguments: list[str]) -> None:
    if not os.path.exists(path):
        raise SystemExit(f"error: there is no script {path!r}")
    # `python -m` put the working directory first; for a script, Python puts the script's there.
    if sys.path[:1] == [os.getcwd()]:
        del sys.path[0]
    sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    sys.argv = [path, *arguments]
    install()
    runpy.run_path(path, run_name="__main__")


def run_module(name: str, arguments: list[str]) -> None:
    package = name.partition(".")[0]
    if not package or importlib.util.find_spec(package) is None:
        raise SystemExit(f"error: there is no module {name!r}")
    sys.argv = [name, *arguments]
    install()
    runpy.run_module(name, run_name="__main__", alter_sys=True)
