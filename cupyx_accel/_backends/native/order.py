"""Our own kernels for order statistics."""

from cupyx_accel._backends.base import Planners

PLANNERS: Planners = {}
