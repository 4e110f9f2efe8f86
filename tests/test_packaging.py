"""The package as pip installs it, used from outside the checkout."""

import importlib.metadata
import shutil
import subprocess

import pytest
from packaging.version import Version

from tests.commands import ROOT, python

# The environment's own setuptools builds the package, so that no network is needed.
PIP_INSTALL = ("-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation")


def require(name, oldest="0"):
    """Without an import, since pip and setuptools cannot share a process."""
    found = next(iter(importlib.metadata.distributions(name=name)), None)
    if found is None or Version(found.version) < Version(oldest):
        pytest.skip(f"needs {name}>={oldest}")


def succeed(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def shipped_files(root):
    files = (path for path in (root / "cupyx_accel").rglob("*") if path.is_file())
    return {path.relative_to(root).as_posix() for path in files if path.suffix != ".pyc"}


@pytest.fixture
def source(tmp_path):
    """A copy, since a build leaves files behind."""
    require("pip")
    require("setuptools", "70.1")
    copy = tmp_path / "source"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "cupyx_accel", copy / "cupyx_accel", ignore=ignore)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    return copy


def wheel(source):
    """Made by way of a source distribution, so that one is complete too."""
    require("build")
    succeed(python("-m", "build", "--no-isolation", cwd=source))
    [built] = (source / "dist").glob("*-py3-none-any.whl")
    return built


def git_url(source):
    if not shutil.which("git"):
        pytest.skip("needs git")
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Snapshot"]):
        subprocess.run(["git", *settings, *command], cwd=source, check=True, capture_output=True)
    # Older releases of pip reject a URL without a host.
    return f"cupyx-accel @ git+{source.as_uri().replace('://', '://localhost', 1)}"


@pytest.mark.parametrize("requirement", [wheel, git_url])
def test_an_installation_is_complete_and_works(tmp_path, source, requirement):
    site, expected = tmp_path / "site", shipped_files(source)
    succeed(python(*PIP_INSTALL, "--target", site, requirement(source), cwd=tmp_path))

    assert shipped_files(site) == expected
    assert {"cupyx_accel/py.typed", "cupyx_accel/_kernels/scan/tiles.cu"} <= expected
    [installed] = importlib.metadata.distributions(path=[str(site)])
    assert [each for each in installed.requires if "extra ==" not in each] == ["numpy>=2.0"]
    assert installed.metadata["Requires-Python"] == ">=3.10"

    program = (
        "import sys; sys.modules.update(cupy=None, dask=None, scipy=None, ml_dtypes=None)\n"
        "import cupyx_accel as ca\n"
        "print(ca.__file__, ca.cumsum([1, 2, 3]), sep='\\n')\n"
    )
    printed = succeed(python("-c", program, cwd=tmp_path, package_path=site))
    assert printed.splitlines() == [str(site / "cupyx_accel" / "__init__.py"), "[1 3 6]"]
