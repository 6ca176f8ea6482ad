"""The three ways in which a test can run the ops, and checks of which way they took."""

import contextlib
from dataclasses import dataclass

import torch

import gemscopy
from gemscopy._inspect import activity
from gemscopy._testing import planned_as_larger, substituted

from .memory import program
from .tensors import assert_same_bits, castable_noise, noise

GUARD = 64  # elements past the end of a destination that must stay as they are


@contextlib.contextmanager
def on_kernels():
    with activity() as seen:
        yield seen
    assert seen.launches > 0 and not seen.fallbacks, seen


@contextlib.contextmanager
def falls_back(reason):
    with activity() as seen:
        yield seen
    assert set(seen.fallbacks) == {reason} and seen.launches == 0, seen


def launches_go_to(handler):
    """CPU tensors take the ops' GPU branch, and `handler(name, programs, block)` gets their launches."""
    return substituted(interpreter=lambda launch: handler(launch.kernel, launch.programs, launch.arguments))


def storage_ranges(*tensors):
    storages = [tensor.untyped_storage() for tensor in tensors]
    return [(storage.data_ptr(), storage.data_ptr() + storage.nbytes()) for storage in storages]


@contextlib.contextmanager
def watched(src_buffer, dst):
    """Under the interpreter: loads stay in the operands' storages, and each byte of `dst` is written once."""
    program.readable, program.stores = storage_ranges(src_buffer, dst), []
    try:
        yield
        if program.stores:
            written = torch.cat([torch.from_numpy(addresses.view("int64")) for addresses in program.stores])
            assert len(written) == len(written.unique()) == dst.nbytes
    finally:
        program.readable = program.stores = None


def written_once(call, *sources, scale=1):
    """A call under the override, and what ran.

    Under the interpreter, loads must stay in the sources' storages, and each byte of the result's be written once.
    """
    program.readable, program.stores = storage_ranges(*sources), []
    try:
        with gemscopy.override(), on_kernels() as seen, planned_as_larger(scale):
            result = call(*sources)
        written = sorted(address for addresses in program.stores for address in addresses.tolist())
    finally:
        program.readable = program.stores = None
    assert result.is_cuda or written == list(range(*storage_ranges(result)[0]))
    return result, seen


@dataclass(frozen=True)
class Backend:
    name: str  # "interpreter", "cuda" or "fallback"

    @property
    def device(self):
        return "cuda" if self.name == "cuda" else "cpu"

    def served(self):
        """Asserts that the block ran on our kernels or, for plain CPU tensors, by a counted fallback."""
        return falls_back("not_cuda") if self.name == "fallback" else on_kernels()

    def arange(self, *shape, dtype=torch.float32):
        return torch.arange(torch.Size(shape).numel(), device=self.device).to(dtype).view(shape).clone()

    def tensor(self, values, dtype=None):
        return torch.tensor(values, dtype=dtype, device=self.device)

    def check_copy(self, dst_layout, src_layout, dst_dtype, src_dtype=None, scale=1):
        """Copies noise as aten does, leaving all of the destination's neighbours alone."""
        src_dtype = src_dtype or dst_dtype
        src_buffer = castable_noise(src_layout.end, src_dtype, dst_dtype, self.device)
        buffer = noise(dst_layout.end + GUARD, dst_dtype, self.device)
        expected = buffer.view(torch.uint8).clone().view(dst_dtype)
        as_bytes = torch.uint8 if src_dtype == dst_dtype == torch.bool else None
        dst_layout.view(expected.view(as_bytes or dst_dtype)).copy_(
            src_layout.view(src_buffer.view(as_bytes or src_dtype))
        )
        dst = dst_layout.view(buffer)
        with self.served() as seen, watched(src_buffer, dst), planned_as_larger(scale):
            gemscopy.copy_(dst, src_layout.view(src_buffer))
        assert_same_bits(buffer, expected, any_nan=src_dtype != dst_dtype)
        return seen

    def check_fill(self, layout, dtype, value=3):
        buffer = noise(layout.end + GUARD, dtype, self.device)
        expected = buffer.view(torch.uint8).clone().view(dtype)
        layout.view(expected).fill_(value)
        with self.served() as seen:
            gemscopy.fill_(layout.view(buffer), value)
        assert_same_bits(buffer, expected)
        return seen
