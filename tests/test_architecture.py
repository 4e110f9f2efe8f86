"""Imports run one way, and each optional library has its place."""

import ast
import graphlib
from pathlib import Path

import pytest

import cupyx_accel

PACKAGE = Path(cupyx_accel.__file__).parent
MODULES = sorted(path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py"))
LAYERS = ["_model", "_ops", "_runtime", "_kernels", "_backends", "_dispatch", "_dask", "_api"]
LAYERS += ["_fuse", "_statements", "_overrides", "_report", "_cli"]
PURE = {"_model", "_ops", "_kernels"}


def imports(module):
    for node in ast.walk(ast.parse((PACKAGE / module).read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_from_those_below(layer):
    allowed = set(LAYERS[: LAYERS.index(layer) + 1]) & (PURE if layer in PURE else set(LAYERS))
    if layer == "_cli":
        allowed.add("__version__")
    modules = [module for module in MODULES if module.parts[0] == layer]
    assert modules
    for module in modules:
        for top, *rest in imports(module):
            assert top != "cupyx_accel" or (rest and rest[0] in allowed), (module, rest)
            assert layer not in PURE or not top.startswith(("cupy_", "cuda")), (module, top)
            assert layer not in PURE or top != "cupy", module


def test_no_modules_import_each_other_even_from_within_functions():
    def name(module):
        path = module.parent if module.stem == "__init__" else module.with_suffix("")
        return "cupyx_accel", *path.parts

    names = set(map(name, MODULES))
    graph = {
        name(module): {
            tuple(path if tuple(path) in names else path[:-1]) for path in imports(module)
        }
        for module in MODULES
    }
    assert ("cupyx_accel", "_dask") in graph["cupyx_accel", "_api", "call"]
    graphlib.TopologicalSorter(graph).prepare()


def test_every_package_is_a_layer():
    assert {module.parts[0] for module in MODULES if len(module.parts) > 1} == set(LAYERS)


def test_all_that_is_public_is_exported_and_documented():
    public = {name for name in vars(cupyx_accel) if not name.startswith("_")}
    hooks = {"load_ipython_extension", "unload_ipython_extension"}
    assert public - hooks == set(cupyx_accel.__all__)
    assert all(getattr(cupyx_accel, name).__doc__ for name in public)
