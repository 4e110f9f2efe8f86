"""Our own kernels for segments, groups and bins."""

from cupyx_accel._backends.base import Planners

PLANNERS: Planners = {}
