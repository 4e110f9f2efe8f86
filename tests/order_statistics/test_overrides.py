"""Order statistics under CuPy's and NumPy's names."""

import itertools
import pickle

import numpy as np
import pytest

import cupyx_accel as ca
from tests.kernels.order import best_indices, values_of
from tests.order_statistics.test_quantiles import assert_same

VALUES = values_of("half zero", (41, 6, 30), "f4")
VALUES[::7, 2] = np.nan
ADDED = "nanquantile", "nanpercentile", "top_k"


def test_names_reach_the_kernels_and_are_removed_again(emulator):
    cupy, values = emulator.cupy, VALUES[:13, 2].astype("f8")
    x, before = emulator.to_device(values), set(vars(cupy))
    with ca.overrides():
        calls = [
            ("median", ()),
            ("nanmedian", ()),
            ("percentile", (30,)),
            ("nanquantile", ([0.3],)),
        ]
        for (name, q), module in itertools.product(calls, (np, cupy)):
            got = emulator.to_host(getattr(module, name)(x, *q, axis=0))
            assert_same(got, getattr(ca, name)(values, *q, axis=0))
        assert_same(emulator.to_host(cupy.top_k(x, 0)[1]), best_indices(values, 0))
        assert pickle.loads(pickle.dumps(cupy.nanpercentile)) is cupy.nanpercentile
        with pytest.raises(TypeError, match="takes a CuPy array"):
            cupy.nanquantile(values, 0.5)
        with pytest.raises(ValueError, match="range"):
            cupy.nanquantile(x, 2.0)
    assert not any(hasattr(cupy, name) for name in set(ADDED) - before)


def test_a_bad_q_raises_though_cupy_would_take_it(emulator):
    with ca.overrides(), pytest.raises(ValueError, match="range"):
        emulator.cupy.quantile(emulator.to_device(np.ones(3)), [0.5, 2])


@pytest.mark.parametrize(
    ("q", "options", "accelerator"),
    [
        (np.ones(128), {}, "native"),
        (np.ones(129), {}, "stock CuPy"),
        (np.ones(129), {"axis": 0}, "native"),
        ([0, 1], {}, "stock CuPy"),
        ([0.5], {"keepdims": True}, "stock CuPy"),
        (0.5, {"interpolation": "lower"}, "stock CuPy"),
    ],
)
def test_what_stays_with_cupy(emulator, q, options, accelerator):
    with ca.overrides():
        x = emulator.to_device(np.ones((3, 3)))
        assert ca.explain(emulator.cupy.quantile, x, q, **options).accelerator == accelerator


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["u1", "i4", "f2", "f4", "f8"])
def test_overrides_keep_stock_cupys_shapes_and_dtypes(dtype):
    import cupy

    x = cupy.array(abs(values_of("normal", (9, 4, 5), "f4")).astype(dtype)).T
    fractions = 0.5, [0.25], np.float32(0.25), cupy.array([0.25, 1]), [0, 1]
    calls = [("median", (), {}), ("nanmedian", (), {})] + [
        (name, (q,), {"method": method})
        for name in ("quantile", "percentile")
        for q in fractions
        for method in ("linear", "lower", "midpoint")
    ]
    for (name, q, options), keepdims in itertools.product(calls, (False, True)):
        expected = getattr(cupy, name)(x, *q, axis=2, keepdims=keepdims, **options)
        with ca.overrides():
            got = getattr(cupy, name)(x, *q, axis=2, keepdims=keepdims, **options)
        assert (got.shape, got.dtype) == (expected.shape, expected.dtype), (name, q, options)
        np.testing.assert_allclose(got.get(), expected.get(), 4e-3, err_msg=f"{name} {q} {options}")
