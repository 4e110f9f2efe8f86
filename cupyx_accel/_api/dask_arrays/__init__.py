"""Lazy reductions and scans of Dask arrays. The modules below import Dask; this one does not."""

import sys


def is_dask_array(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("dask.array"), "Array", ()))
