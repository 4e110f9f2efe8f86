"""The kernel of moving windows."""
