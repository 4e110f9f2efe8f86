"""Our own kernels for moving windows, fills and recurrences."""

from cupyx_accel._backends.base import Planners

PLANNERS: Planners = {}
