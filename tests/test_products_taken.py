"""The products that each library must take. Elsewhere one that declines only skips a test."""

import numpy as np
import pytest

import cupyx_accel as ca

# cuDNN takes float32 only with CUPY_TF32=1.
DTYPES = {"cudnn": ["f2"], "onednn": ["f4"]}


@pytest.mark.parametrize("activation", [None, "relu", "gelu", "gelu_tanh", "silu"])
def test_plain_and_transposed_operands_with_a_bias(multiplier, activation):
    for dtype in DTYPES.get(multiplier.backend, ["f2", "f4", "f8"]):
        a, b = (multiplier.array(np.ones((64, 64), dtype)) for _ in range(2))
        for left, right in ((a, b), (a, b.T)):
            with ca.accelerators(multiplier.backend, strict=True):
                found = ca.explain(ca.matmul, left, right, bias=b[0], activation=activation)
            assert found.accelerator == multiplier.backend
