"""One module or package for each accelerator."""
