"""What programs written against release 0.1.0 may rely on. It may grow, but never change."""

import dataclasses
import inspect
from pathlib import Path

import pytest

import cupyx_accel as ca
from tests.commands import ROOT, python

SIGNATURES = Path(__file__).with_name("released_signatures.txt").read_text().splitlines()
ACCELERATORS = ["native", "cub", "cub_device", "cub_block", "cutensor", "cublaslt", "cudnn"]
ACCELERATORS += ["default", "onednn", "numpy"]


def name_of(signature):
    return signature.partition("(")[0]


@pytest.mark.parametrize("signature", SIGNATURES, ids=name_of)
def test_a_signature_only_gains_optional_arguments_at_its_end(signature):
    name = name_of(signature)
    released = inspect.signature(eval(f"lambda {signature[len(name) + 1 : -1]}: None")).parameters
    now = inspect.signature(getattr(ca, name)).parameters
    for old in released.values():
        assert now[old.name].replace(annotation=old.empty) == old
    positional = [old.name for old in released.values() if old.kind <= old.VAR_POSITIONAL]
    assert list(now)[: len(positional)] == positional
    added = (now[each] for each in now.keys() - released.keys())
    assert all(new.default is not new.empty for new in added)


def test_exports():
    functions = {name for name in map(name_of, SIGNATURES) if "ipython" not in name}
    assert functions | {"DeclinedError", "Explanation", "UnavailableError"} <= set(ca.__all__)
    assert issubclass(ca.DeclinedError, RuntimeError)
    assert issubclass(ca.UnavailableError, RuntimeError)
    assert isinstance(ca.__version__, str)


def test_the_fields_of_an_explanation():
    fields = {"call": "c", "accelerator": "a", "strategy": "s", "declined": {"d": "why"}}
    explanation = ca.Explanation(*fields.values())
    assert fields.items() <= dataclasses.asdict(explanation).items()
    assert str(explanation).startswith("c\n  a: s\n  d declined: why")


@pytest.mark.parametrize("name", ACCELERATORS)
def test_the_variable_knows_every_name(monkeypatch, name):
    monkeypatch.setenv("CUPYX_ACCELERATORS", f"numpy,{name}")
    assert ca.get_accelerators()[0] == "numpy"


@pytest.mark.parametrize("activation", ["relu", "gelu", "gelu_tanh", "silu"])
def test_activations(activation):
    assert ca.matmul([[30.0]], [[1.0]], activation=activation) == pytest.approx(30)


def test_commands_and_flags(tmp_path):
    (tmp_path / "program.py").write_text("import sys; print(*sys.argv[1:])")
    for target in (["program.py"], ["-m", "program"]):
        done = python("-m", "cupyx_accel", "run", "--report", *target, "-x", cwd=tmp_path)
        assert (done.returncode, done.stdout) == (0, "-x\n")
        assert "cupyx_accel: " in done.stderr
    assert "order: " in python("-m", "cupyx_accel", "info").stdout


def test_extras():
    project = pytest.importorskip("tomllib").loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["name"] == "cupyx-accel"
    assert {"cuda12", "cuda13", "cudnn", "dask"} <= set(project["optional-dependencies"])
