"""The tables of order statistics."""

TABLES = {}
