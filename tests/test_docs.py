"""The manual's examples run, and its links and tables are current."""

import re

import numpy as np
import pytest

import cupyx_accel as ca
from bench.tables.pages import MANUAL, PAGES, with_current_tables
from examples import mlp
from tests.commands import python
from tests.machines import has_gpu


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("where", ["host", pytest.param("gpu", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("page", list(filter(examples, MANUAL)), ids=lambda page: page.name)
def test_examples_run(page, where):
    if where == "host" and has_gpu():
        pytest.skip("they run on the GPU here")
    code = "\n".join(examples(page))
    if "import dask" in code:
        pytest.importorskip("dask.array")
    if where == "host":
        code = re.sub(r"^import cupy$", "import numpy as cupy", code, flags=re.MULTILINE)
    done = python("-c", code)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_tables_are_those_of_the_saved_results(page):
    text = page.read_text("utf-8")
    assert "<!-- end -->" in text
    assert with_current_tables(text) == text, "run `make tables`"


def test_every_export_is_in_the_manual():
    text = "".join(page.read_text("utf-8") for page in MANUAL)
    assert [name for name in ca.__all__ if not re.search(rf"[`.]{name}[`(]", text)] == []


@pytest.mark.parametrize("where", ["host", pytest.param("gpu", marks=pytest.mark.gpu)])
@pytest.mark.gpu_memory(6)
def test_the_demo(where):
    if where == "host" and has_gpu():
        pytest.skip("it runs on the GPU here")
    done = python("examples/demo.py")
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("  native: " if where == "gpu" else "  numpy: ") == 2
    assert ("no GPU" in done.stdout) == (where == "host")


@pytest.mark.parametrize("module", ["numpy", pytest.param("cupy", marks=pytest.mark.gpu)])
def test_the_mlp(module):
    xp = pytest.importorskip(module)
    layers, x = mlp.make_layers((32, 64, 10), "f4"), np.random.default_rng(0).normal(size=(5, 32))
    got = mlp.log_probabilities(
        xp.asarray(x, "f4"), [tuple(map(xp.asarray, each)) for each in layers]
    )
    y = x @ layers[0][0] + layers[0][1]
    y = (
        y / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (y + 0.044715 * y**3))) @ layers[1][0]
        + layers[1][1]
    )
    np.testing.assert_allclose(got.tolist(), y - np.log(np.exp(y).sum(1, keepdims=True)), atol=1e-5)
