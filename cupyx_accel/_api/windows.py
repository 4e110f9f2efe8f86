"""The signatures of moving windows, fills and recurrences."""

__all__: list[str] = []
