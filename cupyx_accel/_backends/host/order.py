"""Order statistics on the host."""

from cupyx_accel._backends.base import Planners

PLANNERS: Planners = {}
