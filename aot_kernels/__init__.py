"""Triton kernels, their variant table and their compiler. Used at build and test time only."""
