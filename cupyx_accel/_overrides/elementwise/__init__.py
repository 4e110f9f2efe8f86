"""The overrides of elementwise calls. Each gives stock CuPy's bits, or leaves the call to it.

A call of `apply` must stand in the override itself, since it looks at that function's caller.
"""

from cupyx_accel._overrides.elementwise import choices, copies, operators, rearranging, ufuncs
from cupyx_accel._overrides.patches import Seams

SEAMS: Seams = {
    "ufunc": ufuncs.replacements,
    **operators.SEAMS,
    **copies.SEAMS,
    **choices.SEAMS,
    **rearranging.SEAMS,
}
