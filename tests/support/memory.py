"""The interpreted kernels' memory. Every access is checked for alignment, and for bounds where they are known."""

import numpy as np
from triton._C.libtriton import interpreter as raw


class Program:
    def __init__(self):
        self.memory = raw  # this process's own, unless a test stands in for it
        self.shared = None
        self.table = None
        self.readable = None  # (begin, end) ranges that loads must stay within
        self.stores = None  # a list that collects the address of every byte written

    def load(self, addresses, mask, dtype, other=None):
        dtype = np.dtype(dtype)
        addresses, mask = self._checked(addresses, mask, dtype.itemsize)
        if self.readable is not None:
            used = addresses[mask]
            inside = np.any([(used >= begin) & (used + dtype.itemsize <= end) for begin, end in self.readable], axis=0)
            assert inside.all(), "a load is out of bounds"
        if other is None:
            other = np.full(addresses.shape, 0x5B, dtype)  # a masked lane's value is undefined
        return self.memory.load(addresses, mask, np.ascontiguousarray(np.broadcast_to(other, addresses.shape)), dtype)

    def store(self, addresses, values, mask):
        addresses, mask = self._checked(addresses, mask, values.itemsize)
        if self.stores is not None:
            self.stores.append((addresses[mask][:, None] + np.arange(values.itemsize, dtype=np.uint64)).ravel())
        self.memory.store(addresses, np.ascontiguousarray(np.broadcast_to(values, addresses.shape)), mask)

    @staticmethod
    def _checked(addresses, mask, width):
        addresses = np.ascontiguousarray(addresses, dtype=np.uint64)
        mask = np.ascontiguousarray(np.broadcast_to(mask, addresses.shape), dtype=bool)
        assert not (addresses[mask] % width).any(), f"a {width}-byte access is misaligned"
        return addresses, mask


program = Program()
