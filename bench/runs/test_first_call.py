"""The first call of a function, in a new process with an empty kernel cache."""

import json
import os
import subprocess
import sys
from typing import NamedTuple


class Call(NamedTuple):
    function: str
    axis: str


def test_first_calls(row, tmp_path):
    command = [sys.executable, "-m", "bench.runs.first_call"]
    # NVRTC has a disk cache of its own, which the second variable turns off.
    cold = {"CUPY_CACHE_DIR": str(tmp_path), "CUDA_CACHE_DISABLE": "1"}
    printed = subprocess.check_output(command, env=os.environ | cold)
    for call, seconds in json.loads(printed).items():
        row(Call(*call.split()))["seconds"] = round(seconds, 3)
