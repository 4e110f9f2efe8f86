"""The signatures of order statistics."""

__all__: list[str] = []
