"""Properties that hold for every layout. Hypothesis is seeded, so a run repeats."""

import math
from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

import gemscopy
from fuzzer.named import copy_through_a_temporary
from gemscopy._random_calls.tensors import BY_WIDTH, CASTABLE, Layout
from gemscopy._testing import SCALES
from support.backends import launches_go_to, on_kernels, storage_ranges
from support.interpreter import run_launch
from support.memory import program
from support.tensors import assert_same_bits, has_kernel, noise


def examples(count):
    return settings(
        max_examples=count, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )


@st.composite
def layouts(draw, shape, broadcasts=False, paddings=(0, 0, 0, 1, 3, 16), steps=(1, 1, 1, 2)):
    strides, step = [0] * len(shape), draw(st.sampled_from(steps))
    for dim in draw(st.permutations(range(len(shape))))[::-1]:
        strides[dim] = 0 if broadcasts and draw(st.integers(0, 9)) == 9 else step
        step = step * shape[dim] + draw(st.sampled_from(paddings))
    return Layout(tuple(shape), tuple(strides), draw(st.sampled_from([0, 0, 1, 2, 7, 16, 33])))


@st.composite
def shapes(draw, counts):
    """A few small sizes, and one that brings the count near one of `counts`."""
    sizes = draw(st.lists(st.sampled_from([1, 2, 3, 5, 8, 16, 19, 32, 67, 192]), max_size=4))
    count = draw(st.sampled_from(counts))
    assume(math.prod(sizes) <= count)
    sizes.insert(draw(st.integers(0, len(sizes))), count // math.prod(sizes) + draw(st.integers(0, 1)))
    return sizes


SMALL_AND_MEDIUM = [1, 50, 1000, 36864]


@examples(80)
@given(
    data=st.data(),
    shape=shapes(SMALL_AND_MEDIUM),
    dtype=st.sampled_from(CASTABLE),
    other=st.none() | st.sampled_from(CASTABLE),
    scale=st.sampled_from(SCALES),
)
def test_a_copy_writes_each_element_once_and_nothing_else(kernels, data, shape, dtype, other, scale):
    assume(other is None or has_kernel(other, dtype))
    kernels.check_copy(data.draw(layouts(shape)), data.draw(layouts(shape, broadcasts=True)), dtype, other, scale)


@examples(100)
@given(
    data=st.data(),
    shape=st.lists(st.integers(2, 47), min_size=3, max_size=6).filter(lambda sizes: 8000 < math.prod(sizes) < 60000),
    width=st.sampled_from([1, 1, 2, 2, 4]),
    scale=st.sampled_from([128, 4096]),
)
def test_a_permutation_of_short_dimensions_writes_each_element_once(kernels, data, shape, width, scale):
    dst, src = (data.draw(layouts(shape, paddings=(0,) * 9 + (1,), steps=(1,))) for _ in range(2))
    kernels.check_copy(dst, src, BY_WIDTH[width], scale=scale)


@examples(40)
@given(data=st.data(), shape=shapes(SMALL_AND_MEDIUM), dtype=st.sampled_from(list(BY_WIDTH.values())))
def test_a_fill_writes_the_view_and_nothing_else(kernels, data, shape, dtype):
    kernels.check_fill(data.draw(layouts(shape, broadcasts=True)), dtype)


@examples(150)
@given(data=st.data(), pieces=st.lists(shapes([1, 6, 20]), min_size=1, max_size=4))
def test_pieces_of_one_buffer_behave_as_in_order_through_temporaries(kernels, data, pieces):
    def shifted(layout):
        return Layout(layout.shape, layout.stride, layout.offset + data.draw(st.sampled_from([0, 0, 60, 500])))

    pairs = [(shifted(data.draw(layouts(shape))), shifted(data.draw(layouts(shape, True)))) for shape in pieces]
    actual = noise(max(layout.end for pair in pairs for layout in pair), torch.int16, kernels.device)
    original, expected = actual.clone(), actual.clone()
    dsts, srcs = ([pair[side].view(actual) for pair in pairs] for side in (0, 1))
    try:
        for dst, src in pairs:
            copy_through_a_temporary(dst.view(expected), src.view(expected))
    except RuntimeError:
        with pytest.raises(RuntimeError):
            gemscopy.foreach_copy_(dsts, srcs)
        expected = original
    else:
        gemscopy.foreach_copy_(dsts, srcs)
    assert_same_bits(actual, expected)


class ImaginaryMemory:
    """Memory for views too large to allocate. A source byte is a hash of its address; stores are checked at once."""

    def __init__(self, dst, src):
        self.dst, self.src, self.stored = dst, src, 0

    @staticmethod
    def contents(addresses):
        return (addresses * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(56)).astype(np.uint8)

    def load(self, addresses, mask, other, dtype):
        values = self.contents(addresses[..., None] + np.arange(dtype.itemsize, dtype=np.uint64)).view(dtype)[..., 0]
        return np.where(mask, values, other)

    def store(self, addresses, values, mask):
        written = (addresses[mask][:, None].astype(np.int64) + np.arange(values.itemsize)).ravel()
        element, byte = np.divmod(written - self.dst.data_ptr(), self.dst.itemsize)
        source = np.zeros_like(element)
        dims = [dim for dim in zip(self.dst.stride(), self.src.stride(), self.dst.shape, strict=True) if dim[2] > 1]
        for dst_stride, src_stride, size in sorted(dims, reverse=True):
            index, element = np.divmod(element, dst_stride)
            assert ((index >= 0) & (index < size)).all(), "a store is outside the destination"
            source += index * src_stride
        assert not element.any(), "a store is between the destination's elements"
        expected = self.contents((self.src.data_ptr() + source * self.src.itemsize + byte).astype(np.uint64))
        assert (np.ascontiguousarray(values[mask]).view(np.uint8) == expected).all()
        self.stored += len(written)


def imaginary(layout, dtype, address):
    storage = torch._C._construct_storage_from_data_pointer(address, torch.device("cpu"), layout.end * dtype.itemsize)
    return torch.empty(0, dtype=dtype).set_(storage, layout.offset, layout.shape, layout.stride)


@examples(100)
@given(data=st.data(), shape=shapes([2**30, 2**31, 2**32, 3 * 2**33]), dtype=st.sampled_from(list(BY_WIDTH.values())))
def test_launches_for_views_too_large_to_allocate(data, shape, dtype):
    """Runs the first, the last and one other program of a few launches. The native test checks the cuts."""
    dst = imaginary(data.draw(layouts(shape)), dtype, 2**52)
    src = imaginary(data.draw(layouts(shape, broadcasts=True)), dtype, 2**56)
    launches = []
    with launches_go_to(lambda *launch: launches.append(launch)), on_kernels():
        gemscopy.copy_(dst, src)
    memory = ImaginaryMemory(dst, src)
    with mock.patch.multiple(program, memory=memory, readable=storage_ranges(dst, src)):
        for name, programs, block in {launches[0], launches[len(launches) // 2], launches[-1]}:
            run_launch(name, programs, block, only={0, programs * 5 // 7, programs - 1})
    assert memory.stored > 0
