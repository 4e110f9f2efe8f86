"""xarray's `groupby` and `resample`, which loop over the groups of CuPy data in Python."""

import functools
import sys
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from cupyx_accel._model.arrays import replaced
from cupyx_accel._overrides.libraries import grouped
from cupyx_accel._overrides.libraries.seams import (
    Function,
    check_no_options,
    diverted,
    on_gpu,
)
from cupyx_accel._overrides.libraries.xarray.arrays import data_variables, null_below
from cupyx_accel._overrides.quirks import QuirkError

# These are the reductions that `group_reduce` does, by their names in `duck_array_ops`, each with
# the options that it accepts.
_KERNELS = {
    "sum": {"skipna", "min_count"},
    "prod": {"skipna", "min_count"},
    "mean": {"skipna"},
    "var": {"skipna", "ddof"},
    "std": {"skipna", "ddof"},
    "min": {"skipna"},
    "max": {"skipna"},
    "count": set(),
    "array_any": set(),
    "array_all": set(),
}
_OPTIONS = _KERNELS | {"median": {"skipna"}, "first": {"skipna"}, "last": {"skipna"}}


def _name_of(func: Function, options: dict[str, Any]) -> str:
    operations = sys.modules["xarray.core.duck_array_ops"]
    for name, known in _OPTIONS.items():
        if func is getattr(operations, name):
            check_no_options(options.keys() - known)
            return name
    raise QuirkError(f"{getattr(func, '__name__', 'its function')} is not one of xarray's own")


def _is_ours(variable: Any) -> bool:
    return on_gpu(variable._data) and variable.dtype.kind in "biufc" and variable.size > 0


class _Groups:
    """The groups that have members, which are those that xarray's loop visits."""

    def __init__(self, groupby: Any, dim: Any) -> None:
        if groupby._by_chunked:
            raise QuirkError("the labels are lazy")
        self.along: Hashable = groupby._group_dim  # the dimension that is split into groups
        (self.dim,) = groupby.encoded.unique_coord.dims  # the groups' dimension in the result
        self.indices = [each for each in groupby.encoded.group_indices if each]
        self.size = len(self.indices)

        dims = list(groupby._obj.dims)
        is_one = isinstance(dim, str) or not np.iterable(dim)
        named = dims if dim is ... else [self.along] if dim is None else [dim] if is_one else dim
        self.reduced = set(named)
        if self.along not in self.reduced or not self.reduced <= set(dims):
            raise QuirkError("it does not reduce along the groups")
        if self.dim in set(dims) - {self.along}:
            raise QuirkError("the groups have the name of another dimension")

        # xarray's codes count the empty groups too. The labels do not.
        codes = groupby.group1d.data.astype(np.intp)
        counts = np.bincount(codes[codes >= 0], minlength=1)
        self.labels = np.where(codes < 0, -1, (np.cumsum(counts > 0) - 1)[codes])
        places = range(codes.size)
        lengths = [len(places[each] if type(each) is slice else each) for each in self.indices]
        is_partition = codes.size == groupby._obj.sizes[self.along]
        if not (is_partition and lengths and lengths == counts[counts > 0].tolist()):
            raise QuirkError("the groups overlap, or there are none")

    def _by_kernel(self, name: str, variable: Any, options: dict[str, Any]) -> Any:
        a, axis = variable.data, variable.get_axis_num(self.along)
        count = functools.partial(grouped.count_valid, a, self.labels, axis, self.size)
        if name == "count":
            return count()
        skipna, min_count = options.get("skipna"), options.get("min_count")
        skips = "skipna" in _KERNELS[name] and (a.dtype.kind in "fc" if skipna is None else skipna)
        function = f"nan{name}" if skips else name.removeprefix("array_")
        ddof = {"ddof": options["ddof"]} if "ddof" in options else {}
        result = grouped.reduce_groups(a, self.labels, function, axis, self.size, **ddof)
        return null_below(min_count, count(), result) if skips and min_count is not None else result

    def in_batches(self, reduce: Function, variable: Any, *new_dims: Hashable) -> Any:
        """Return `reduce(batch, dims)` for all groups. `reduce` must put `new_dims` first."""
        axis, member = variable.get_axis_num(self.along), object()
        dims = replaced(variable.dims, axis, self.along, member)
        reduced = [dim for dim in dims if dim is member or dim in self.reduced - {self.along}]
        kept = [*new_dims, *(dim for dim in dims if dim not in reduced)]
        data = grouped.reduce_in_batches(
            lambda batch: reduce(type(variable)(dims, batch), reduced).data,
            variable.data, self.labels, axis, kept.index(self.along),
        )  # fmt: skip
        return self._named(variable, kept, data)

    def _named(self, like: Any, dims: Any, data: Any) -> Any:
        renamed = [self.dim if dim == self.along else dim for dim in dims]
        return type(like)(renamed, data).transpose(self.dim, ...)

    def reduce(self, func: Function, variable: Any, options: dict[str, Any]) -> Any:
        """Return the variable's result for each group, with the groups as its first dimension."""
        name, dims = _name_of(func, options), [d for d in variable.dims if d in self.reduced]
        if not (_is_ours(variable) and self.along in dims):
            named = dims if variable.ndim else None  # as in `Dataset.reduce`
            return self._one_by_one(lambda part: part.reduce(func, named, **options), variable)
        if name in _KERNELS and len(dims) == 1:
            return self._named(variable, variable.dims, self._by_kernel(name, variable, options))
        return self.in_batches(lambda batch, dims: batch.reduce(func, dims, **options), variable)

    def _one_by_one(self, reduce: Callable[[Any], Any], variable: Any) -> Any:
        if self.along in variable.dims:
            parts = [reduce(variable[{self.along: each}]) for each in self.indices]
        else:
            parts = [reduce(variable)] * self.size
        return type(parts[0]).concat(parts, self.dim)


def _labelled(groupby: Any, result: Any) -> Any:
    """Return the result with its groups' coordinates, by the last steps of xarray's own loop."""
    result = result.assign_coords(groupby.encoded.coords)
    result = groupby._maybe_reindex(groupby._maybe_unstack(result))
    if not hasattr(groupby, "_dim"):
        return result
    # A `Resample` has its groups along a dimension of another name.
    (stand_in,) = groupby.encoded.unique_coord.dims
    return result.drop_vars([groupby._dim], errors="ignore").rename({stand_in: groupby._dim})


def _as_array(groupby: Any, like: Any, variable: Any, attrs: Any) -> Any:
    """Return a `DataArray` with the name of `like`, and those of its coordinates that still fit."""
    variable.attrs = attrs
    return groupby._restore_dim_order(like._replace_maybe_drop_dims(variable))


def _reduce_array(
    groupby: Any, groups: _Groups, func: Function, keep_attrs: bool, options: dict[str, Any]
) -> Any:
    array = groupby._obj
    variable = groups.reduce(func, array.variable, options)
    return _as_array(groupby, array, variable, array.attrs if keep_attrs else {})


def _placeholder(values: Any, axis: Any = None) -> Any:
    """Stand in for a reduction when only the shape of its result matters."""
    shape = () if axis is None else np.delete(values.shape, np.array(axis, int)).astype(int)
    return np.broadcast_to(0, shape)


def _reduce_dataset(
    groupby: Any, groups: _Groups, func: Function, keep_attrs: bool, options: dict[str, Any]
) -> Any:
    dataset, numeric_only = groupby._obj, options.pop("numeric_only", False)
    _name_of(func, options)  # raises before any variable is reduced
    # xarray itself says which variables, coordinates and attributes outlive a reduction.
    outline = dataset.reduce(
        _placeholder, groups.reduced, keep_attrs=keep_attrs, numeric_only=numeric_only
    ).drop_vars([groups.dim], errors="ignore")
    variables = {}
    for name in outline.data_vars:
        variables[name] = groups.reduce(func, dataset.variables[name], options)
        variables[name].attrs = outline.variables[name].attrs
    return outline.assign(variables)


def _attempt(reduce: Function) -> Function:
    def attempt(
        self: Any,
        func: Function,
        dim: Any = None,
        *,
        axis: Any = None,
        keep_attrs: bool | None = None,
        shortcut: bool = True,
        **kwargs: Any,
    ) -> Any:
        if not any(map(_is_ours, data_variables(self._obj))):
            return NotImplemented
        if axis is not None or not shortcut or kwargs.pop("keepdims", False):
            raise QuirkError("it has the option axis, shortcut or keepdims")
        if keep_attrs is None:
            keep_attrs = sys.modules["xarray.core.groupby"]._get_keep_attrs(default=True)
        return _labelled(self, reduce(self, _Groups(self, dim), func, keep_attrs, kwargs))

    return attempt


def _quantile(
    self: Any,
    q: Any,
    dim: Any = None,
    *,
    method: str = "linear",
    keep_attrs: bool | None = None,
    skipna: bool | None = None,
    **options: Any,
) -> Any:
    variable, q = self._obj.variable, np.asarray(q, np.float64)
    if not _is_ours(variable):
        return NotImplemented
    check_no_options(options)
    groups = _Groups(self, dim or None)
    result = groups.in_batches(
        lambda batch, dims: batch.quantile(q, dims, method=method, skipna=skipna),
        variable,
        *["quantile"] * q.ndim,
    )
    # The meaning of `keep_attrs` for a quantile differs between xarray's versions, so we try it on
    # a single number.
    sample = type(variable)("x", [0.0], variable.attrs).quantile(0, keep_attrs=keep_attrs)
    # A quantile drops the scalar coordinates too.
    coords = self._obj.coords.variables
    dropped = [name for name, each in coords.items() if not each.ndim or groups.along in each.dims]
    array = _as_array(self, self._obj.drop_vars(dropped), result, sample.attrs)
    return _labelled(self, array.assign_coords(quantile=q))


_MEMBERS = (
    "_obj", "_by_chunked", "_group_dim", "group1d", "encoded", "_restore_dim_order",
    "_maybe_unstack", "_maybe_reindex",
)  # fmt: skip
SEAMS = diverted(
    "xarray groupby",
    {
        "DataArrayGroupByBase.reduce": _attempt(_reduce_array),
        "DatasetGroupByBase.reduce": _attempt(_reduce_dataset),
        "DataArrayGroupByBase.quantile": _quantile,
    },
    needs=[
        "_get_keep_attrs",
        *(f"duck_array_ops.{name}" for name in _OPTIONS),
        *(f"DataArrayGroupByBase.{name}" for name in _MEMBERS),
    ],
)
