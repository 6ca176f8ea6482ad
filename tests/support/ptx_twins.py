"""NumPy twins of the inline assembly in aot_kernels/kernels/ptx.py, under the same names."""

import numpy as np
import triton.language as tl
from triton.runtime.interpreter import TensorHandle, _get_np_dtype

from .memory import program


def _data(tensor):
    while isinstance(tensor, tl.constexpr):
        tensor = tensor.value
    return tensor.handle.data if isinstance(tensor, tl.tensor) else np.array([tensor])


def _tensor(data, dtype):
    dtype = getattr(dtype, "value", dtype)
    data = np.ascontiguousarray(data).astype(_get_np_dtype(dtype))
    kind = dtype if data.shape == (1,) else tl.block_type(dtype, list(data.shape))
    return tl.tensor(TensorHandle(data, dtype), kind)


def truncate(value, integer):
    """PTX's cvt.rzi: saturates, and turns NaN into 0 between 32-bit types and into the top bit otherwise."""
    integer = getattr(integer, "value", integer)
    data, limits = _data(value), np.iinfo(_get_np_dtype(integer))
    nan = 0 if data.itemsize == 4 and limits.bits == 32 else limits.min or 1 << (limits.bits - 1)
    inside = (data > limits.min) & (data < float(limits.max + 1))
    result = np.where(inside, data, 0).astype(limits.dtype)
    result[data >= float(limits.max + 1)] = limits.max
    result[data <= limits.min] = limits.min
    result[np.isnan(data)] = nan
    return _tensor(result, integer)


def funnel_shift(low, high, bits):
    both = _data(low).astype(np.uint64) | _data(high).astype(np.uint64) << np.uint64(32)
    return _tensor(both >> (_data(bits) & 31).astype(np.uint64), tl.uint32)


def permute_bytes(low, high, selector):
    both = np.stack(np.broadcast_arrays(_data(low), _data(high)), axis=1).view(np.uint8)
    both = np.concatenate([both, (both >> 7) * np.uint8(255)], axis=1)
    picked = both[:, [getattr(selector, "value", selector) >> shift & 15 for shift in (0, 4, 8, 12)]]
    return _tensor(np.ascontiguousarray(picked).view(np.uint32)[:, 0], tl.uint32)


def round_to_bf16(value):
    bits = _data(value).view(np.uint32).astype(np.uint64)
    return _tensor(np.where(np.isnan(_data(value)), 0x7FFF, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16), tl.uint16)


def round_to_finite_fp8(value, mantissa):
    data = _data(value).astype(np.float64)
    exponent, fraction = np.divmod(np.arange(0x7F if mantissa == 3 else 0x7C), 2**mantissa)
    finite = (fraction / 2**mantissa + (exponent > 0)) * 2.0 ** (np.maximum(exponent, 1) + 1 - 2 ** (6 - mantissa))
    midpoints = (finite[:-1] + finite[1:]) / 2
    below, above = (np.searchsorted(midpoints, np.abs(data), side) for side in ("left", "right"))
    code = np.where(below % 2 == 0, below, above) | np.signbit(data) << 7  # they differ on a tie
    return _tensor(np.where(np.isnan(data), 0x7F, code), tl.int32)


def prefetch(address, mask):
    """Changes nothing that a program can see."""


def advance(address, step, count):
    return _tensor(_data(address) + _data(step).astype(np.int64) * _data(count), tl.int64)


def load_into_word(address, mask, width):
    loaded = program.load(_data(address), _data(mask), np.dtype(f"u{getattr(width, 'value', width)}"), None)
    return _tensor(np.where(_data(mask), loaded, np.uint32(0xDEADBEEF)), tl.uint32)


def load_word(address, mask, other):
    return _tensor(program.load(_data(address), _data(mask), np.uint32, _data(other).astype(np.uint32)), tl.uint32)


def load_chunk(address, mask, other, whole_lines):
    assert not (_data(address)[_data(mask)] % 16).any(), "a 16-byte load is misaligned"
    fills = [_data(word) if isinstance(word, tl.tensor) else np.uint32(word) for word in other]
    words = (program.load(_data(address) + 4 * k, _data(mask), np.uint32, fill) for k, fill in enumerate(fills))
    return tuple(_tensor(word, tl.uint32) for word in words)


def load_chunk_or_noise(address, mask):
    return load_chunk(address, mask, [0xDEADBEEF] * 4, True)


def store_chunk(address, words, mask):
    assert not (_data(address)[_data(mask)] % 16).any(), "a 16-byte store is misaligned"
    for k, word in enumerate(words):
        program.store(_data(address) + 4 * k, _data(word), _data(mask))


def shared_memory(size):
    # Noise, so that a result cannot depend on what the kernel never wrote.
    program.shared = np.random.default_rng(0).integers(256, size=getattr(size, "value", size), dtype=np.uint8)
    return _tensor(np.zeros(1), tl.int32)


def _shared_bytes(base, offset, width):
    address = (_data(base).astype(np.int64) + _data(offset)) & 0xFFFFFFFF
    assert not (address % width).any(), "a shared memory access is misaligned"
    return address[:, None] + np.arange(width)


def copy_to_shared(place, address, mask):
    starts = _data(mask)
    assert not (_data(address)[starts] % 16).any(), "a copy to shared memory is misaligned"
    chunks = program.load(_data(address)[:, None] + np.arange(16), starts[:, None], np.uint8, np.uint8(0))
    program.shared[_shared_bytes(place, 0, 16)[starts]] = chunks[starts]


def wait_for_copies():
    """The twin's copies are done at once."""


def load_shared(base, offset, word):
    dtype = _get_np_dtype(getattr(word, "value", word))
    return _tensor(program.shared[_shared_bytes(base, offset, dtype.itemsize)].view(dtype)[:, 0], word)


def load_shared_words(base, offset, count):
    words = program.shared[_shared_bytes(base, offset, 4 * count)].view(np.uint32)
    return tuple(_tensor(words[:, k], tl.uint32) for k in range(count))


def store_shared_if(address, word, value, least, width):
    width, mask = getattr(width, "value", width), _data(value) >= _data(least)
    data = np.ascontiguousarray(_data(word))[:, None].view(np.uint8)[:, :width]
    program.shared[_shared_bytes(address, 0, width)[mask]] = data[mask]


def store_shared(base, offset, value):
    data = np.ascontiguousarray(_data(value))
    program.shared[_shared_bytes(base, offset, data.itemsize)] = data[:, None].view(np.uint8)


def table_word(table, index, offset):
    assert (_data(index) >= 0).all()
    return _tensor(program.table[_data(index) + getattr(offset, "value", offset)], tl.int32)


def count_up_to(table, index, count, limit):
    words = program.table[int(_data(index)[0]) + np.arange(min(_data(count)[0], 32))]
    return _tensor((words <= _data(limit)).sum(keepdims=True), tl.int32)


def warp_max(value):
    """The program's. A loop's further rounds must change nothing for a warp that is done."""
    return _tensor(_data(value).max(keepdims=True), tl.int32)


def warp_is_among(begin, end):
    """So every warp takes the branch."""
    return _tensor(np.ones(1), tl.int1)


def count_in_lane_order(counter, digit, bits):
    counters, places = program.shared.view(np.int32), _data(counter) // 4
    order = np.argsort(places, kind="stable")
    earlier = np.empty_like(places)
    earlier[order] = np.arange(len(places)) - np.searchsorted(places[order], places[order])
    seen = counters[places] + earlier
    np.add.at(counters, places, 1)
    return _tensor(seen, tl.int32)


def store_shared_words(address, words):
    program.shared[_shared_bytes(address, 0, 16)] = np.stack([_data(word) for word in words], 1).view(np.uint8)


def count_ones(bits):
    return _tensor(np.bitwise_count(_data(bits)), tl.int32)


def take_highest_one(bits):
    place = np.frexp(_data(bits).astype(np.float64))[1] - 1
    return _tensor(place, tl.int32), _tensor(
        _data(bits) & ((1 << np.maximum(place, 0).astype(np.int64)) - 1), tl.uint32
    )
