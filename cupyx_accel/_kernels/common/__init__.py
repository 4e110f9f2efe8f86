"""What all the kernels and their planners share."""
