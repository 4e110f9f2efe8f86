"""Who is timed: each contender turns a workload into a call, or skips with the reason."""

import contextlib
import os

import pytest

import cupyx_accel as ca

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@contextlib.contextmanager
def only(accelerator):
    try:
        with ca.accelerators(accelerator, strict=True):
            yield
    except (ca.DeclinedError, ca.UnavailableError) as error:
        pytest.skip(str(error))
