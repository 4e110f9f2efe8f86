"""Rounding of whole numbers."""


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def round_up(value: int, multiple: int) -> int:
    return ceil_div(value, multiple) * multiple


def power_of_two_from(value: int) -> int:
    """Return the least power of two that is `value` or more."""
    return 1 << (value - 1).bit_length() if value else 1


def power_of_two_up_to(value: int) -> int:
    """Return the greatest power of two that is `value` or less; for 0, also 0."""
    return power_of_two_from(value + 1) // 2
