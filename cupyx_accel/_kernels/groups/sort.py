"""The planner of a stable radix sort of labels: count_digits.cu, a scan, and scatter.cu."""

from cupyx_accel._kernels.common.integers import ceil_div
from cupyx_accel._kernels.common.parameters import Fields
from cupyx_accel._kernels.common.source import THREADS, WARP_SIZE, Kernel
from cupyx_accel._kernels.common.steps import RESERVED_SHARED_BYTES, Operand, Steps, index_dtype
from cupyx_accel._kernels.groups import tuning
from cupyx_accel._kernels.scan.counts import accumulate
from cupyx_accel._model.cuda_types import cuda_type

_COUNTER_BYTES, _COUNT_BYTES, _POSTED_BYTES = 2, 4, 8
# Payloads are only moved, so all dtypes of one size share a kernel.
_WORDS = {1: "u8", 2: "u16", 4: "u32", 8: "u64", 16: "Complex<double>"}


def passes_for(bits: int) -> int:
    return ceil_div(bits, tuning.MAX_DIGIT_BITS)


def sort_into_buckets(
    steps: Steps,
    bits: int,
    labels: Operand,
    values: Operand | None,
    groups: int,
    shift: int,
    label_bits: int,
) -> tuple[Operand, Operand, Operand]:
    """Sort by bits `shift` to `label_bits` of the labels. An `Index` has `bits` bits.

    Return the labels, their values or else their positions, and the offsets of the buckets. Labels
    of no group count as having every bit set.
    """
    length, index = labels.spec.shape[-1], index_dtype(bits)
    passes = passes_for(label_bits - shift)
    digit_bits = max(ceil_div(label_bits - shift, passes), tuning.MIN_DIGIT_BITS)
    payload = values.dtype if values else index
    items, shared_bytes = _tile(steps, digit_bits, index.itemsize, payload.itemsize)
    tiles = ceil_div(length, items * tuning.SORT_THREADS)
    counts = steps.temporary((tiles, 1 << digit_bits), index)
    pairs = [
        (steps.temporary((length,), index), steps.temporary((length,), payload))
        for _ in range(min(passes, 2))
    ]
    for done in range(passes):
        digits = length, labels.stride, groups, shift + done * digit_bits
        arguments = cuda_type(labels.dtype), digit_bits, items
        count = Kernel(
            "groups/count_digits.cu", "CountDigits", arguments, bits, threads=tuning.SORT_THREADS
        )
        steps.launch(
            f"a count of {digit_bits}-bit digits", count, {"digits": digits}, [labels], [counts],
            blocks=tiles, shared_bytes=_COUNT_BYTES << digit_bits,
        )  # fmt: skip
        if tiles > 1:
            accumulate(steps, counts, axis=0)
        targets = pairs[done % 2]
        moved = _WORDS[payload.itemsize], values is None
        scatter = Kernel(
            "groups/scatter.cu", "ScatterByDigit", (*arguments, *moved),
            bits, tuning.SORT_BLOCKS, tuning.SORT_THREADS,
        )  # fmt: skip
        fields: Fields = {"digits": digits, "payload_stride": values.stride if values else 0}
        steps.launch(
            "a stable scatter", scatter, fields, [labels, values or labels, counts], targets,
            blocks=tiles, shared_bytes=shared_bytes,
        )  # fmt: skip
        labels, values = targets

    assert values is not None
    buckets, greatest = ceil_div(groups, 1 << shift), (1 << passes * digit_bits) - 1
    offsets = steps.temporary((buckets + 1,), index)
    steps.launch(
        "a search for the offsets", Kernel("groups/offsets.cu", "FindOffsets", (), bits),
        {"length": length, "buckets": buckets, "shift": shift, "greatest": greatest},
        [labels], [offsets], blocks=ceil_div(buckets + 1, THREADS),
    )  # fmt: skip
    return labels, values, offsets


def _tile(steps: Steps, digit_bits: int, index_bytes: int, payload_bytes: int) -> tuple[int, int]:
    """Return each thread's items, and the bytes of `Shared` in scatter.cu."""
    threads, items = tuning.SORT_THREADS, tuning.MAX_SORT_ITEMS
    counters = threads // WARP_SIZE * _COUNTER_BYTES << digit_bits
    room = steps.device.shared_bytes // tuning.SORT_BLOCKS - RESERVED_SHARED_BYTES
    while True:
        labels = max(counters, threads * items * index_bytes)
        payloads = threads * max(_POSTED_BYTES, items * payload_bytes)
        needed = labels + payloads + (index_bytes << digit_bits)
        if needed <= room or items == 1:
            return items, needed
        items //= 2
