"""Makes test tensors, and compares them bit for bit."""

import itertools

import torch

from gemscopy._random_calls.tensors import CASTABLE, INTEGERS

ROUNDS_DOUBLES_ONCE = torch.tensor(1 + 2**-8 + 2**-30, dtype=torch.float64).bfloat16().item() != 1


def has_kernel(src, dst):
    """Whether this torch's cast between two of CASTABLE is the one that our kernels do."""
    return not (ROUNDS_DOUBLES_ONCE and src == torch.float64 and dst.is_floating_point and dst.itemsize < 4)


CASTS = [pair for pair in itertools.permutations(CASTABLE, 2) if has_kernel(*pair)]


def short(dtype):
    return str(dtype).removeprefix("torch.")


def noise(count, dtype, device):
    """Random bits: NaNs with payloads, subnormals, and bools other than 0 and 1."""
    if count == 0:
        return torch.empty(0, dtype=dtype, device=device)
    return torch.randint(256, (count * dtype.itemsize,), dtype=torch.uint8, device=device).view(dtype)


def castable_noise(count, src, dst, device):
    """Noise whose cast to `dst` aten defines on this device. On the CPU, floats must fit the integer."""
    if src == torch.bool and dst != src:
        return torch.rand(count, device=device) < 0.5
    if torch.device(device).type == "cpu" and src.is_floating_point and dst in INTEGERS:
        return (torch.rand(count) * 120).to(src)
    return noise(count, src, device)


def raw_bytes(tensor):
    plain = tensor.detach().resolve_conj().resolve_neg()
    if plain.dtype == torch.bool:
        plain = plain.view(torch.uint8)  # before any copy, which could change the bytes
    compact = torch.empty(plain.numel(), dtype=plain.dtype, device=plain.device)
    compact.view(plain.shape).copy_(plain)
    return compact.view(torch.uint8).view(plain.numel(), plain.itemsize)


def assert_same_bits(actual, expected, any_nan=False):
    assert (actual.shape, actual.dtype, actual.device) == (expected.shape, expected.dtype, expected.device)
    differs = (raw_bytes(actual) != raw_bytes(expected)).any(dim=1)
    if any_nan and (actual.is_floating_point() or actual.is_complex()):
        differs &= ~((actual != actual) & (expected != expected)).flatten()
    if differs.any():
        at = int(differs.nonzero()[0])
        got, wanted = (raw_bytes(t)[at].tolist() for t in (actual, expected))
        raise AssertionError(f"{int(differs.sum())} of {differs.numel()} differ; element {at} is {got}, not {wanted}")


def assert_same_tensor(actual, expected, any_nan=False):
    assert_same_bits(actual, expected, any_nan)
    assert actual.stride() == expected.stride()
    assert (actual.is_conj(), actual.is_neg()) == (expected.is_conj(), expected.is_neg())


def foreign(tensor):
    """The same memory, as if another library or process owned it."""
    return torch.from_dlpack(tensor)
