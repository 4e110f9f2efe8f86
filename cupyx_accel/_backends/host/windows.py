"""Moving windows, fills and recurrences on the host."""

from cupyx_accel._backends.base import Planners

PLANNERS: Planners = {}
