"""Runs the product's tests on a real oneDNN, installed from conda-forge if need be."""

import os
import re
import shutil
import subprocess
import sys

import pytest

import cupyx_accel as ca
from tests.commands import ROOT

PREFIX = ROOT / ".cache" / "onednn"
TESTS = ["tests/test_matmul.py", "tests/test_products_taken.py"]


def test_products_on_onednn():
    if "onednn" in ca.get_accelerators():
        pytest.skip("oneDNN is installed, so test_matmul.py runs on it directly")
    if not (PREFIX / "lib" / "libdnnl.so.3").exists():
        if not shutil.which("micromamba") or sys.platform != "linux":
            pytest.skip("oneDNN is not installed, and there is no micromamba on Linux to do it")
        create = ["micromamba", "create", "-qy", "-p", PREFIX, "-c", "conda-forge", "onednn=3"]
        subprocess.run(create, check=True)

    # A new process, since this build needs its own libstdc++ to be the first one loaded.
    paths = filter(None, [str(PREFIX / "lib"), os.environ.get("LD_LIBRARY_PATH")])
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *TESTS, "-k", "onednn"],
        cwd=ROOT,
        env=os.environ | {"LD_LIBRARY_PATH": os.pathsep.join(paths)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-4000:]
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) > 50
