"""The Triton kernels, and the functions that they share."""
