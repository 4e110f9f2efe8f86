"""The overrides of calls that choose or reorder elements."""

from cupyx_accel._overrides.patches import Seams
from cupyx_accel._overrides.selection import indexing, nonzero, sorts, unique

SEAMS: Seams = {**indexing.SEAMS, **nonzero.SEAMS, **sorts.SEAMS, **unique.SEAMS}
