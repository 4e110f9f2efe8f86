"""xarray, by the module that holds each seam."""
