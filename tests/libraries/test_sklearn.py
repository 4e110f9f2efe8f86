"""scikit-learn's helpers, which its scalers and distances call."""

import pytest

from tests.libraries.comparing import with_gaps

helpers = pytest.importorskip("sklearn.utils._array_api")
extmath = pytest.importorskip("sklearn.utils.extmath")
extra = pytest.importorskip("sklearn.externals.array_api_extra")
# Before the emulator starts, or it would keep the stand-ins for good.
pytest.importorskip("sklearn.externals.array_api_compat.cupy")


@pytest.mark.parametrize("name", ["nanmin", "nanmax", "nanmean", "nansum"])
def test_reductions_that_skip_nan(compare, name):
    helper = getattr(helpers, f"_{name}", None) or getattr(extra, name, None)
    if helper is None:
        pytest.skip("this scikit-learn has no such helper")
    rows = compare(lambda x: helper(x, axis=0), with_gaps((35, 12)))
    assert rows == [f"{name} native 1"]


@pytest.mark.parametrize("squared", [False, True])
def test_row_norms(compare, squared):
    rows = compare(lambda x: extmath.row_norms(x, squared), with_gaps((35, 12), "i2").astype("f4"))
    assert rows == ["vecdot native 1"]
