"""The interleave family, through cat and stack."""

import pytest
import torch

from aot_kernels.compiler.variants import VARIANTS
from gemscopy._random_calls.tensors import BY_WIDTH
from gemscopy._testing import SCALES
from support.backends import written_once
from support.tensors import assert_same_bits, noise


def check(call, sources, family="interleave"):
    result, seen = written_once(call, *sources, scale=SCALES[-1])
    assert seen.launches == 1 and seen.ran(family)
    assert_same_bits(result, call(*sources))
    return seen


@pytest.mark.parametrize("variant", [v for v in VARIANTS if v.family == "interleave"], ids=lambda v: f"b{8 * v.dst}")
def test_each_variant(kernels, variant):
    def matrix(columns):
        return noise(701 * columns, BY_WIDTH[variant.dst], kernels.device).view(701, columns)

    sources = [matrix(3), matrix(1), matrix(9)[:, 1::2], matrix(2)[:1].expand(701, 2), matrix(3).view(3, 701).T]
    assert list(check(lambda *x: torch.cat([*x, x[0][:, :0]], 1), sources).kernels) == [variant.name]


@pytest.mark.parametrize(
    ("count", "family"), [(2, "interleave"), (37, "interleave"), (197, "interleave"), (198, "batch")]
)
def test_a_stack_on_the_last_dimension(kernels, count, family):
    sources = [noise(5 * 27, torch.uint8, kernels.device).view(5, 27) for _ in range(count)]
    check(lambda *x: torch.stack(x, -1), sources, family)


def test_channels_last_images_move_as_wide_words(kernels):
    sources = [
        noise(2 * 9 * 7 * c, torch.float16, kernels.device).view(2, 9, 7, c).permute(0, 3, 1, 2) for c in (4, 12)
    ]
    assert "b64" in next(iter(check(lambda *x: torch.cat(x, 1), sources).kernels))


def test_sources_that_are_not_rows_and_columns_go_in_a_batch(kernels):
    sources = [noise(9 * 8 * 3, torch.float16, kernels.device).view(9, 8, 3)[:, 1:] for _ in range(2)]
    check(lambda *x: torch.cat(x, -1), sources, "batch")
