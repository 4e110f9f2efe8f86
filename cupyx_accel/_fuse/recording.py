"""One call of a fused function: which of its arrays exist yet, and when the others must.

A stand-in is stored, and has a real array, or pending, and has only a value. A pending one must
give what it would have given at once. So whatever it reads stays unchanged: before a write, it is
computed, or else what it reads is copied. Memory that others can write to unseen is exposed, and
no pending value reads that.
"""

import math
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, cast

import numpy as np

from cupyx_accel._api.call import Call, run
from cupyx_accel._dispatch.operands import (
    ARRAY_TYPES,
    is_scalar,
    overlap,
    overlaps,
)
from cupyx_accel._fuse import values
from cupyx_accel._fuse.errors import cannot_follow
from cupyx_accel._fuse.graph import Shape
from cupyx_accel._fuse.handles import Handle, can_stand_in_for
from cupyx_accel._fuse.programs import program_of
from cupyx_accel._fuse.values import MAX_LOADS, MAX_SLOTS, MAX_WEIGHT, Value, derived
from cupyx_accel._model.arrays import LAZY, Array, Overlap

# A step between values, and its options.
Step = tuple[Any, ...]

# A value with more operations is stored along with what is computed from it, not worked out twice.
_MAX_RECOMPUTED_WEIGHT = 24
# The real arrays raise these again, in their own words.
_REFUSALS = TypeError, ValueError, OverflowError


def _owner(array: Array) -> Array:
    base = getattr(array, "base", None)
    return base if type(base) is type(array) else array


class Recording:
    # To Python and to compiled code NumPy's scalars are numbers, which no stand-in can pass for.
    computes_host_scalars = True

    def __init__(self, name: str, kind: type[Handle]) -> None:
        self.name, self.kind = name, kind
        self.slots: list[Any] = []  # the arrays and numbers that values read
        self.handles: list[weakref.ref[Handle]] = []
        self.thread: int | None = threading.get_ident()  # None once the call has returned
        self.has_views = False
        self._codes = {0: 0, 1: 1}
        self._exposed: Any = ()  # the owners of exposed memory, by their ids

    def coded(self, shape: Shape) -> Shape:
        codes = self._codes
        return tuple([codes.setdefault(extent, len(codes)) for extent in shape])

    def decoded(self, shape: Shape) -> Shape:
        return tuple(map([*self._codes].__getitem__, shape))

    def _size(self, value: Value) -> int:
        return math.prod(self.decoded(value.shape))

    def live(self) -> list[Handle]:
        return [handle for each in self.handles if (handle := each()) is not None]

    def pending(self) -> list[Handle]:
        return [handle for handle in self.live() if handle._array is None]

    def roots(self) -> list[Handle]:
        """Return those that are pending, and no views."""
        return [each for each in self.live() if each._array is None and each._root is None]

    def load(self, array: Array) -> Value:
        """Give the array a slot, and return its value."""
        kind = type(array)
        place = (
            None if kind is np.ndarray else array.data.device_id if kind in ARRAY_TYPES else LAZY
        )
        key = values.stored, len(self.slots), self.coded(array.shape), array.dtype, place
        value = values.memo.get(key) or derived(*key)
        self.slots.append(array)
        return value  # type: ignore[no-any-return]

    def value_of(self, stored: Handle) -> Value | None:
        """Return the value of a stored one that has none yet, or None if its memory is exposed."""
        if not (self._exposed and self.is_exposed(stored._array)):
            stored._value = self.load(stored._array)
        return stored._value  # type: ignore[no-any-return]

    def arrays_of(self, handle: Handle) -> list[Array]:
        """Return its real array, or those that its value reads."""
        if handle._array is not None:
            return [handle._array]
        sources = (load.source for load in handle._value.loads)
        return [self.slots[each] for each in sources if type(each) is int]

    def _operand(self, given: Any, borrowed: list[int]) -> Value:
        """Return its value. If that reads exposed memory, its slot joins `borrowed`."""
        if isinstance(given, Handle):
            if given._recording is not self:
                given = given._recording.escaped(given)
            elif given._value or self.value_of(given):
                return cast(Value, given._value)
            else:
                given = given._array
        if type(given) is np.ndarray and not given.ndim:
            given = given[()]
        if is_scalar(given):
            self.slots.append(given)
            return values.number(len(self.slots) - 1, given)
        if not can_stand_in_for(given):
            raise values.UnfollowedError("an operand is neither a plain array nor a number")
        borrowed.append(len(self.slots))
        return self.load(given)

    def derive(self, step: Step, operands: Sequence[Any]) -> tuple[Any, list[int]]:
        """Return the step's values, or None, and the slots of the exposed arrays that they read."""
        borrowed: list[int] = []
        if self.thread != threading.get_ident():
            self.check_thread()
            return None, borrowed
        if len(self.slots) >= MAX_SLOTS:
            self.compute(self.pending())
            self._free_slots()
        try:
            found = derived(*step, *[self._operand(each, borrowed) for each in operands])
        except _REFUSALS:
            return None, borrowed
        if (found[0] if type(found) is tuple else found).is_too_large:
            own = [each for each in operands if self.owns(each) and each._array is None]
            if own:
                self.compute([max(own, key=lambda each: each._value.weight)])
                return self.derive(step, operands)
        return found, borrowed

    def check_thread(self) -> None:
        if self.thread not in (None, threading.get_ident()):
            raise cannot_follow("an array that is used by another thread during the call")

    def owns(self, value: Any) -> bool:
        return type(value) is self.kind and value._recording is self

    def apply(self, step: Step, *operands: Any) -> Any:
        """Return what stands for the step's result, or for each of them; or NotImplemented."""
        found, borrowed = self.derive(step, operands)
        if found is None:
            return NotImplemented
        results = [self.kind(self, each) for each in (found if type(found) is tuple else [found])]
        if results[0]._value.is_host_scalar and self.computes_host_scalars:
            self.compute(results)
            results = [each._array for each in results]
        elif borrowed:
            if sum(self.slots[slot].size for slot in borrowed) < self._size(results[0]._value):
                self._copy_slots(borrowed)
            else:
                self.compute(results)
        return tuple(results) if type(found) is tuple else results[0]

    def _copy_slots(self, slots: Iterable[int]) -> None:
        for slot in slots:
            self.slots[slot] = self.copy_of(self.slots[slot])

    def copy_of(self, array: Array) -> Array:
        """CuPy's own copy would flush subnormals."""
        if type(array) not in ARRAY_TYPES:
            return array.copy()
        program = derived(program_of, Recording(self.name, self.kind).load(array))
        return self.launch(program.call(self.name, [array]))

    def launch(self, call: Call) -> Any:
        return run(call)

    def break_for(self, operation: str, needed: Sequence[Handle] = ()) -> None:
        """Compute what an operation on real arrays needs."""
        self.compute(needed)

    def leave(self, argument: Any) -> None:
        """Hear of an argument that gets no stand-in."""

    def call_real(self, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        return function(*args, **kwargs)

    def compute(self, wanted: Sequence[Handle]) -> None:
        """Make them stored, with all else that would be costly to work out again."""
        self.check_thread()
        roots = {id(root): root for root in map(_root, wanted) if root._array is None}
        if roots:
            roots |= {id(each): each for each in self.companions([*roots.values()])}
            self.settle([*roots.values()])
            self._free_slots()

    def companions(self, roots: Sequence[Handle]) -> list[Handle]:
        read = _slots_of(roots)
        costly = [
            each
            for each in self.roots()
            if each._value.slots & read
            and (each._value.has_folds or each._value.weight > _MAX_RECOMPUTED_WEIGHT)
        ]
        # What is larger than any array so far, such as a table of all pairs, stays unwritten.
        most = max(getattr(each, "size", 0) for each in self.slots) if costly else 0
        return [each for each in costly if self._size(each._value) <= most]

    def calls(self, roots: Sequence[Handle]) -> Iterator[tuple[Sequence[Handle], Call]]:
        """Yield the roots in batches that fit a launch, each with the call that computes it."""
        for batch in [roots] if len(roots) == 1 else _batches(roots):
            program = derived(program_of, *[each._value for each in batch])
            yield batch, program.call(self.name, self.slots)

    def settle(self, roots: Sequence[Handle]) -> None:
        for batch, call in self.calls(roots):
            found = self.launch(call)
            for root, array in zip(batch, found if batch[1:] else [found], strict=True):
                root._array, root._value = array, None
        for view in self.pending() if self.has_views else ():
            if view._root is not None and view._root._array is not None:
                view._array, view._value, view._root = view._view(view._root._array), None, None

    def _free_slots(self) -> None:
        """In a loop, each round then finds the same slots, and so the same values."""
        live = self.live()
        read = _slots_of(each for each in live if each._array is None)
        for each in live:
            if each._array is not None and each._value and not each._value.slots & read:
                each._value = None
        self.handles[:] = map(weakref.ref, live)
        used = enumerate(self.slots[: read.bit_length()])
        self.slots[:] = [each if read >> slot & 1 else None for slot, each in used]

    def forget_extents(self) -> None:
        """Only between operations, since a step's options may hold codes."""
        self._free_slots()
        if not self.slots:
            self._codes = {0: 0, 1: 1}

    def slots_over(self, array: Array, among: int) -> dict[int, Overlap]:
        """Return those of the slots whose arrays may share memory with this one, and how."""
        slots = [n for n, each in enumerate(self.slots) if among >> n & 1 and not is_scalar(each)]
        found = overlaps(array, map(self.slots.__getitem__, slots)) if slots else ()
        return {slot: how for slot, how in zip(slots, found, strict=True) if how}

    def protect(self, array: Array, spared: Any = None) -> None:
        """Make all that is pending independent of the array's memory, in the cheaper way."""
        pending = [each for each in self.pending() if each is not spared]
        if slots := self.slots_over(array, _slots_of(pending)):
            read = sum(1 << slot for slot in slots)
            readers = {id(_root(each)): _root(each) for each in pending if each._value.slots & read}
            written = sum(self._size(each._value) for each in readers.values())
            if written <= sum(self.slots[slot].size for slot in slots):
                self.compute([*readers.values()])
                return
            self._copy_slots(slots)
            for each in self.live():
                if each._array is not None and each._value and each._value.slots & read:
                    each._value = None

    def expose(self, array: Array) -> None:
        """Hear that code which we do not see may write to the array's memory, now or later."""
        owner = _owner(array)
        if self.thread is not None and id(owner) not in self._exposed:
            self.check_thread()
            self.protect(owner)
            self._exposed = self._exposed or weakref.WeakValueDictionary()
            self._exposed[id(owner)] = owner
            for each in self.live():
                if each._array is not None and overlap(owner, [each._array]):
                    each._value, alias = None, _owner(each._array)
                    self._exposed[id(alias)] = alias

    def expose_arguments(self) -> None:
        """Hear, before anything is recorded, that compiled code may write to any argument."""
        self.break_for("each use of an argument, since it can reach code that may keep a pointer")
        for each in self.live():
            self.expose(each._array)

    def is_exposed(self, array: Array) -> bool:
        return id(_owner(array)) in self._exposed

    def computed(self, handle: Handle) -> Array:
        """Return its real array, to be read and not kept."""
        if handle._array is None:
            self.compute([handle])
        return handle._array

    def escaped(self, handle: Handle) -> Array:
        """Return its real array, for any use."""
        self.expose(array := self.computed(handle))
        return array

    def close(self, returned: list[Any]) -> None:
        """Compute what outlives the call. From then on, a stand-in only passes operations on."""
        self.handles = handles = [each for each in self.handles if each() is not None]
        try:
            if len(handles) == 1 and (only := handles[0]()) is not None and only._array is None:
                program = values.memo.get(key := (program_of, only._value)) or derived(*key)
                only._array = self.launch(program.call(self.name, self.slots))
            elif roots := self.roots():
                self.settle(roots)
        finally:
            self.thread = None
            self.slots.clear()


def _root(handle: Handle) -> Handle:
    return handle if handle._root is None else handle._root


def _slots_of(handles: Iterable[Handle]) -> int:
    slots = 0
    for each in handles:
        slots |= each._value.slots
    return slots


def _batches(roots: Sequence[Handle]) -> list[list[Handle]]:
    """Return the roots in groups that lie together and fit one launch."""
    batches: list[list[Handle]] = []
    for root in roots:
        for batch in batches:
            if derived(_fit_together, root._value, *[each._value for each in batch]):
                batch.append(root)
                break
        else:
            batches.append([root])
    return batches


def _fit_together(*own: Value) -> bool:
    arrays = len(frozenset().union(*(each.loads for each in own))) + len(own)
    weight = len(values.operations([each.expression for each in own]))
    return arrays <= MAX_LOADS and weight <= MAX_WEIGHT and len({each.place for each in own}) == 1
