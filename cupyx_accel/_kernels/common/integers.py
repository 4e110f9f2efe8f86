"""Rounding of whole numbers."""


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def round_up(value: int, multiple: int) -> int:
    return ceil_div(value, multiple) * multiple


def power_of_two_from(value: int) -> int:
    """The least power of two that is `value` or more."""
    return 1 << max(value - 1, 0).bit_length()
