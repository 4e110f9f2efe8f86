"""Order statistics of Dask arrays."""

from collections.abc import Callable
from typing import Any

GRAPH_BUILDERS: dict[type, Callable[..., Any]] = {}
