"""Calls under the override whose results have more than 2^32 elements, or whose sources lie gigabytes apart."""

import pytest
import torch
import torch.nn.functional as F

import gemscopy
from support.backends import on_kernels

pytestmark = pytest.mark.gpu
aten = torch.ops.aten

# The source's shape, the family, and a call that treats each step along the first dimension alone.
CALLS = {
    "flip": ((4099, 1025, 1031), "remap", lambda x: x.flip(2)),
    "constant": ((4099, 1025, 1031), "remap", lambda x: F.pad(x, (1, 1, 2, 0))),
    "roll": ((4099, 1025, 1031), "remap", lambda x: x.roll(5, 2)),
    "slice_scatter": ((4099, 1025, 1031), "remap", lambda x: x.slice_scatter(x[..., :500], 2, 7, 1007, 2)),
    "slice_backward": ((4099, 512, 1031), "", lambda x: aten.slice_backward(x, [len(x), 1025, 1031], 1, 9, 521, 1)),
    "select_backward": ((4099, 1025, 345), "remap", lambda x: aten.select_backward(x, [*x.shape, 3], 3, 1)),
    "im2col": ((4099, 3, 199, 201), "windows", lambda x: F.unfold(x > 127, 3, padding=1)),
    "stack": ((4099, 1025, 345), "interleave", lambda x: torch.stack([x, ~x, x], -1)),
    "lookup": ((4099, 512, 1031), "indexed", lambda x: x[:, torch.arange(1025, device="cuda") * 7 % 512]),
    "columns": ((4099, 1025, 345), "indexed", lambda x: x[..., torch.arange(1031, device="cuda") * 7 % 345]),
    "masked_fill": ((4099, 1025, 1031), "masked", lambda x: x.masked_fill(x[:, :1] > 127, 3)),
    "chunk_cat": ((4099, 511, 1031), "", lambda x: torch._chunk_cat([x, ~x], 1, 8)),
}


@pytest.fixture(autouse=True)
def _enough_memory():
    torch.cuda.empty_cache()
    if torch.cuda.mem_get_info()[0] < 30 * 2**30:
        pytest.skip("needs 30 GiB of GPU memory")


def random_bytes(*shape):
    return torch.randint(256, shape, dtype=torch.uint8, device="cuda")


@pytest.mark.parametrize("name", CALLS)
def test_more_than_2_to_the_32_elements(name):
    shape, family, call = CALLS[name]
    source = random_bytes(*shape)
    with gemscopy.override(), on_kernels() as seen:
        result = call(source)
    assert result.numel() > 2**32 and seen.ran(family) and seen.launches > 4
    for part, source_part in zip(result.split(1000), source.split(1000), strict=True):
        assert torch.equal(part, call(source_part.clone()))


def test_a_flip_across_launches():
    source = random_bytes(4099, 1025, 1031)
    with gemscopy.override(), on_kernels():
        result = source.flip(0, 2)
    for first in range(0, len(source), 1000):
        assert torch.equal(result[first : first + 1000], source[: len(source) - first][-1000:].flip(0, 2))


@pytest.mark.parametrize(
    ("apart", "dtype", "family"), [(2**30 + 1, torch.uint8, "interleave"), (3 * 2**27, torch.float16, "rows")]
)
def test_planes_far_apart_take_one_launch(apart, dtype, family):
    source = random_bytes(5, apart)[:, :100003].T
    with on_kernels() as seen:
        result = gemscopy.copy_(torch.empty(source.shape, dtype=dtype, device="cuda"), source)
    assert seen.launches == 1 and seen.ran(family)
    assert torch.equal(result, source.to(dtype))


@pytest.mark.parametrize("shape", [(2**32 + 999,), (4200001, 1031), (4200001, 1024), (3, 2**31 + 5)], ids=str)
def test_tables_beyond_2_to_the_32_bytes(shape):
    table = random_bytes(*shape)
    dim, step = shape.index(max(shape)), max(shape) // 1000
    index = torch.arange(max(shape) - 1 - 999 * step, max(shape), step, device="cuda")
    picked = table.movedim(dim, 0)[index[0].item() :: step].movedim(0, dim)
    expected = picked.clone()
    with gemscopy.override(), on_kernels():
        result = table.index_select(dim, index)
        table.index_copy_(dim, index, ~expected)
    assert torch.equal(result, expected) and torch.equal(picked, ~expected)
