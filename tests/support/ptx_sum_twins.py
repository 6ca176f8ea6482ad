"""NumPy twins of the inline assembly in aot_kernels/kernels/ptx_sums.py, under the same names.

They cannot use torch, whose ops would come back to the interpreter.
"""

import numpy as np
import triton.language as tl

from .memory import program
from .ptx_twins import _data, _shared_bytes, _tensor

DTYPES = {"f16x2": np.float16, "bf16x2": "bfloat16", "f32": np.float32, "f64": np.float64}
DTYPES |= {"u32": np.uint32, "u64": np.uint64}


def _dtype(word_type):
    return DTYPES[getattr(word_type, "value", word_type)]


def _numbers(words, dtype):
    words = np.ascontiguousarray(words)
    return (
        (words.view(np.uint16).astype(np.uint32) << 16).view(np.float32) if dtype == "bfloat16" else words.view(dtype)
    )


def _words(numbers, dtype, like):
    if dtype != "bfloat16":
        return numbers.astype(dtype).view(like)
    bits = numbers.view(np.uint32)
    return np.where(np.isnan(numbers), 0x7FFF, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16).view(like)


def _flushed(values):
    return np.where(abs(values) < np.finfo(np.float32).tiny, values * 0, values)


def _sum(left, right, dtype, flushes):
    a, b = _numbers(left, dtype), _numbers(right, dtype)
    return _words(_flushed(_flushed(a) + _flushed(b)) if flushes and dtype == np.float32 else a + b, dtype, left.dtype)


def _in_turns(places, mask):
    """Masks of lanes, within each of which no two have the same place."""
    waiting = np.flatnonzero(mask)
    while len(waiting):
        first = np.unique(places[waiting], return_index=True)[1]
        yield waiting[first]
        waiting = np.delete(waiting, first)


def _add_to_memory(addresses, words, mask, dtype):
    for lanes in _in_turns(addresses, mask):
        old = program.load(addresses[lanes], True, words.dtype)
        program.store(addresses[lanes], _sum(old, words[lanes], dtype, True), True)


def round_to_pair(low, high, word_type):
    return _tensor(_words(np.stack([_data(low), _data(high)], 1).ravel(), _dtype(word_type), np.uint32), tl.uint32)


def add_flushing(a, b):
    return _tensor(_sum(_data(a), _data(b), np.float32, True), tl.float32)


def load_narrow(address, mask, other, width):
    dtype = np.dtype(f"u{getattr(width, 'value', width)}")
    return _tensor(program.load(_data(address), _data(mask), dtype, _data(other).astype(dtype)), tl.uint32)


def add_to_word(address, word, mask, word_type):
    _add_to_memory(_data(address), _data(word), _data(mask), _dtype(word_type))


def add_to_chunk(address, words, mask, word_type):
    assert not (_data(address)[_data(mask)] % 16).any(), "a 16-byte atomic is misaligned"
    for k, word in enumerate(words):
        _add_to_memory(_data(address) + 4 * k, _data(word), _data(mask), _dtype(word_type))


def add_to_shared(place, word, mask, word_type):
    places = _shared_bytes(place, 0, 4)
    for lanes in _in_turns(places[:, 0], _data(mask)):
        old = program.shared[places[lanes]].view(np.uint32)[:, 0]
        program.shared[places[lanes]] = _sum(old, _data(word)[lanes], _dtype(word_type), False)[:, None].view(np.uint8)


def max_over_warp(value):
    return _tensor(_data(value).reshape(-1, 32).max(1).repeat(32), tl.int32)


def add_together_to_shared(place, value, mask):
    places, values, masks = (_data(one).reshape(-1, 32) for one in (place, value, mask))
    assert all(len(set(own[lanes])) <= 1 for own, lanes in zip(places, masks, strict=True))
    sums = np.where(masks, values, np.float32(-0.0))
    for bit in range(5):
        sums = sums + sums[:, np.arange(32) ^ 1 << bit]
    is_first = masks & (masks.cumsum(1) == 1)
    add_to_shared(place, _tensor(sums.ravel(), tl.float32), _tensor(is_first.ravel(), tl.int1), "f32")


def add_to_bits(address, word, bits, word_type):
    """It touches only the bytes that may change, so that the checks of bounds see no others."""
    changes = _data(bits).astype(np.uint32)[:, None].view(np.uint8) != 0
    places = _data(address)[:, None] + np.arange(4)
    for lanes in _in_turns(_data(address), changes.any(1)):
        old = program.load(places[lanes], changes[lanes], np.uint8).view(np.uint32)[:, 0]
        new = _sum(old, _data(word)[lanes], _dtype(word_type), False)
        program.store(places[lanes], new[:, None].view(np.uint8), changes[lanes])
