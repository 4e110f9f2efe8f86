"""Calls with their arguments checked: all that a back end needs in order to plan."""
