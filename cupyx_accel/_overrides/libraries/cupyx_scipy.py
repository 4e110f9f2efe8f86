"""The overridden functions of `cupyx.scipy`, which is not imported here since it imports SciPy."""

from cupyx_accel._overrides import signatures
from cupyx_accel._overrides.elementwise import ufuncs
from cupyx_accel._overrides.replacements import composition_seams, function_seams

SPECIAL_SEAMS = {
    "ufunc": ufuncs.replacements,
    **function_seams({signatures.log_sum: ("logsumexp",)}),
    **composition_seams("cupyx.scipy.special"),
}
STATS_SEAMS = composition_seams("cupyx.scipy.stats")
