"""What is timed: the cases, and the arrays that they run on."""
