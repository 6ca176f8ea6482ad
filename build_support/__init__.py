"""The build: finds torch, compiles the kernels and the C++, and tells pip what the wheel needs."""
