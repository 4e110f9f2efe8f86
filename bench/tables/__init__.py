"""The tables and plots of the docs, which are made from the saved results."""
