"""The signatures of segments, groups and bins."""

__all__: list[str] = []
