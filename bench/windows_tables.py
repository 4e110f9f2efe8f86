"""The tables of moving windows, fills and recurrences."""

TABLES = {}
