"""The tables of segments, groups and bins."""

TABLES = {}
