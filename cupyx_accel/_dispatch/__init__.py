"""Keys, the priority list, the one loop over back ends, and the plan cache."""
