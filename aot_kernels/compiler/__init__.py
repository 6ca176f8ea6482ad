"""Turns the kernels into cubins, and into the C++ tables from which the planner and the launcher work."""
