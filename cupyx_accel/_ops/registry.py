"""Every operator, by the name of its public function."""

from cupyx_accel._model.operators import Operator, ScanReducer
from cupyx_accel._ops.arithmetic import ALL, ANY, COUNT_NONZERO, MEAN, NANCUMSUM, PROD, SUM
from cupyx_accel._ops.extremes import ARGMAX, ARGMIN, MAX, MIN, MINMAX, PTP
from cupyx_accel._ops.log_sum import LOGSUMEXP
from cupyx_accel._ops.norms import NORMS
from cupyx_accel._ops.variance import MEANVAR, STD, VAR

_WITH_NAN_FORM = (SUM, PROD, MIN, MAX, ARGMIN, ARGMAX, MEAN, VAR, STD)
_OTHERS = (PTP, MINMAX, MEANVAR, ANY, ALL, COUNT_NONZERO, LOGSUMEXP)

REDUCTIONS: dict[str, Operator] = {
    **{operator.name: operator for operator in (*_WITH_NAN_FORM, *_OTHERS)},
    **{f"nan{operator.name}": operator.skipping_nan() for operator in _WITH_NAN_FORM},
}

# With those that an argument of a public function selects.
ALL_REDUCTIONS = REDUCTIONS | {norm.name: norm for norm in NORMS.values()}

SCANS: dict[str, ScanReducer] = {
    "cumsum": SUM,
    "cumprod": PROD,
    "nancumsum": NANCUMSUM,
    "nancumprod": PROD.skipping_nan(),
    "cummin": MIN,
    "cummax": MAX,
    "logcumsumexp": LOGSUMEXP,
    "cumulative_sum": SUM,
    "cumulative_prod": PROD,
}

# The functions that the methods of NumPy's ufuncs stand for.
UFUNC_METHODS = {
    "add": {"reduce": "sum", "accumulate": "cumsum"},
    "multiply": {"reduce": "prod", "accumulate": "cumprod"},
    "minimum": {"reduce": "min", "accumulate": "cummin"},
    "maximum": {"reduce": "max", "accumulate": "cummax"},
    "logaddexp": {"reduce": "logsumexp", "accumulate": "logcumsumexp"},
    "logical_and": {"reduce": "all"},
    "logical_or": {"reduce": "any"},
    "fmin": {"reduce": "nanmin"},
    "fmax": {"reduce": "nanmax"},
}
