"""The paths of aten's CUDA kernels cast, check and bump versions differently. The override follows each."""

import itertools

import pytest
import torch

import gemscopy
from gemscopy._check.outcome import watched
from gemscopy._inspect import activity
from gemscopy._random_calls.tensors import CASTABLE
from support.backends import falls_back, on_kernels
from support.tensors import CASTS, assert_same_bits, castable_noise, foreign, short

pytestmark = pytest.mark.gpu


def gpu(*shape, dtype=torch.float32):
    return torch.arange(torch.Size(shape).numel(), device="cuda").to(dtype).view(shape).clone()


SPLITS = {
    "contiguous": (lambda: (gpu(4, 5), [gpu(4, 3), gpu(4, 2)]), [0, 0]),
    "resized": (lambda: (gpu(4, 5), [gpu(0), gpu(4, 2)]), [1, 0]),
    "out with gaps": (lambda: (gpu(5, 4).T, [gpu(4, 6)[:, :3], gpu(4, 2)]), [1, 1]),
    "input with gaps": (lambda: (gpu(4, 6)[:, 1:], [gpu(0), gpu(4, 2)]), [2, 1]),
}


@pytest.mark.parametrize("case", SPLITS)
def test_a_split_bumps_versions_where_aten_does(case):
    make, expected = SPLITS[case]

    def versions(source, outs):
        torch.split_with_sizes_copy(source, [3, 2], 1, out=outs)
        return [out._version for out in outs]

    source, outs = make()
    with gemscopy.override(), on_kernels():
        assert versions(source, outs) == expected
    assert versions(*make()) == expected and torch.equal(torch.cat(outs, 1), source)


def test_a_split_over_a_saved_tensor_is_noticed():
    saved = gpu(4, 6)[:, :3]
    loss = (gpu(4, 3).requires_grad_() * saved).sum()
    with gemscopy.override(), on_kernels():
        torch.split_with_sizes_copy(gpu(4, 3), [3], 1, out=[saved])
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("step", [1, 2], ids=["fused", "one by one"])
@pytest.mark.parametrize("src", CASTABLE, ids=short)
def test_foreach_casts_as_aten_does(src, step):
    def outcome(values, dst):
        result = torch.empty(len(values), dtype=dst, device="cuda")
        try:
            torch._foreach_copy_([result], [values])
        except NotImplementedError as error:
            return str(error)
        return result

    for dst in (dst for other, dst in CASTS if other == src):
        values = castable_noise(2**16, src, dst, "cuda")[::step]
        expected = outcome(values, dst)
        with gemscopy.override(), activity() as seen:
            actual = outcome(values, dst)
        if isinstance(expected, str):
            assert actual == expected
        else:
            assert_same_bits(actual, expected, any_nan=True)
        is_odd = {src, dst} & {torch.uint16, torch.uint32, torch.uint64} or (
            dst == torch.uint8 and src.is_floating_point
        )
        assert seen.fallbacks == ({"dtype": 1} if is_odd and step == 1 else {}) and (seen.fallbacks or seen.launches)


def test_fused_foreach_takes_overlap_that_copy_refuses():
    x = torch.ones(9, device="cuda")
    with gemscopy.override(), falls_back("invalid"):
        torch._foreach_copy_([x[1:]], [x[:-1]])
    assert x.tolist() == [1] * 9


def test_roll_refuses_the_dtypes_that_aten_has_no_kernel_for():
    x = gpu(4, dtype=torch.uint16)
    with gemscopy.override(), falls_back("dtype"), pytest.raises(NotImplementedError, match="roll_cuda"):
        x.roll(1, 0)


def test_a_fill_from_a_cpu_tensor_checks_its_range():
    x = gpu(4, dtype=torch.uint8)
    with gemscopy.override():
        with on_kernels():
            x[1:3].fill_(torch.tensor(7.5))
        with falls_back("invalid"), pytest.raises(RuntimeError, match="without overflow"):
            x.fill_(torch.tensor(300))
    assert x.tolist() == [0, 7, 7, 3]


def test_a_flat_copy_of_foreign_memory_is_a_memcpy():
    ours, peers = gpu(2**20), foreign(gpu(2**20))
    with gemscopy.override(), torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        ours.copy_(peers)
        peers.copy_(ours)
        torch.cuda.synchronize()
    assert sum("Memcpy DtoD" in event.name for event in profile.events()) == 2


def test_no_temporary_where_there_is_no_hazard():
    x = gpu(1024, 4095)
    for (dst, src), copy in itertools.product(
        [(x.view(torch.int32), x), (x[:, 1::2], x[:, :-1:2])],
        [torch.Tensor.copy_, lambda dst, src: torch._foreach_copy_([dst], [src])],
    ):
        x.copy_(gpu(1024, 4095))
        expected = src.to(dst.dtype, copy=True)
        torch.cuda.reset_peak_memory_stats()
        with gemscopy.override(), on_kernels():
            copy(dst, src)
        assert torch.cuda.max_memory_allocated() == torch.cuda.memory_allocated() and torch.equal(dst, expected)


@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
def test_where_waits_for_a_number_before_it_resizes_its_out():
    mask, source = torch.ones(4, dtype=torch.bool, device="cuda"), torch.ones(4, device="cuda")

    def warnings_of_a_call():
        with watched("cuda") as effects:
            torch.where(mask, source, torch.tensor(2.0), out=source.new_empty(9))
        return effects.warnings

    with gemscopy.override(), on_kernels():
        ours = warnings_of_a_call()
    assert len(ours) == 2 and ours == warnings_of_a_call()
