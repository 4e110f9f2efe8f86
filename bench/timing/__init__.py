"""How a call is timed, and the floor that it is compared with."""
