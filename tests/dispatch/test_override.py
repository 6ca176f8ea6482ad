"""aten's own ops under gemscopy.enable(). In the interpreter, the override takes the CPU's place."""

import sys

import pytest
import torch
import torch.nn.functional as F

import gemscopy
from gemscopy._inspect import activity
from support.backends import falls_back, on_kernels
from support.processes import ROOT, WITH_SUPPORT, python, run
from support.tensors import assert_same_tensor, foreign


def split_into_outs(x):
    outs = [x.new_empty(2, 3, 4, 2), x.new_empty(2, 3, 4, 3)]
    torch.split_with_sizes_copy(x, [2, 3], -1, out=outs)
    return outs


def foreach_copy(x):
    targets = [x.new_empty(3, 4, 5), x.new_empty(4, 5, dtype=torch.float16)]
    torch._foreach_copy_(targets, [x[0], x[1, 1]])
    return targets


def assign_a_number(x):
    result = x + 1
    result[:, 1:] = 0
    return result


# Each takes a 2 x 3 x 4 x 5 tensor.
SERVED = {
    "copy_": lambda x: x.new_empty(5, 4, 3, 2).copy_(x.permute(3, 2, 1, 0)),
    "to": lambda x: x.to(torch.bfloat16),
    "to_channels_last": lambda x: x.to(memory_format=torch.channels_last),
    "to_of_a_slice": lambda x: x.permute(3, 0, 2, 1)[1:].double(),
    "to_of_a_broadcast": lambda x: x[:, :1].expand(2, 6, 4, 5).to(x.device, torch.int16),
    "clone_permuted": lambda x: x.permute(2, 0, 3, 1).clone(),
    "clone": lambda x: x[..., 1:].clone(),
    "contiguous": lambda x: x.mT.contiguous(),
    "reshape": lambda x: x.mT.reshape(-1),
    "zero_": lambda x: torch.empty_like(x)[..., ::2].zero_(),
    "fill_": lambda x: torch.empty_like(x).fill_(2),
    "assign_a_number": assign_a_number,
    "cat": lambda x: torch.cat([x, x[..., 1:].double()], -1),
    "cat_out": lambda x: torch.cat([x, x], 1, out=x.new_empty(0)),
    "stack": lambda x: torch.stack([x, x], 2),
    "pad": lambda x: F.pad(x, (1, 2, 0, 3, 4, 0), value=7),
    "pad_channels_last": lambda x: F.pad(x.permute(0, 3, 1, 2), (1, 1, 1, 1)),
    "pad_by_nothing": lambda x: F.pad(x, (0, 0)),
    "pad_that_crops": lambda x: F.pad(x, (-1, 2)),
    "roll_flat": lambda x: x.mT.roll(3),
    "roll_twice": lambda x: x.roll((1, 1), (0, 0)),
    "roll": lambda x: x.roll((-1, 7), (1, -1)),
    "roll_by_nothing": lambda x: x.mT.roll(4, 3),
    "flip": lambda x: x.mT[1:].flip(1, -1),
    "rot90": lambda x: x.rot90(1, (2, 3)),
    "reflect": lambda x: F.pad(x, (1, 2, 3, 0), "reflect"),
    "replicate": lambda x: F.pad(x, (1, 2, 3, 0, 1, 1), "replicate"),
    "upsample": lambda x: F.interpolate(x, scale_factor=1.5),
    "upsample_exact": lambda x: F.interpolate(x[0], 13, mode="nearest-exact"),
    "slice_backward": lambda x: torch.ops.aten.slice_backward(x, [2, 3, 7, 5], 2, 1, -2, 1),
    "select_backward": lambda x: torch.ops.aten.select_backward(x, [2, 3, 4, 3, 5], -2, -1),
    "slice_scatter": lambda x: x.mT[1:].slice_scatter(x[:1, :, 1:3].mT, -1, 1, None, 2),
    "unfold": lambda x: F.unfold(x, (2, 3), padding=1),
    "chunk_cat": lambda x: torch._chunk_cat([x, x[0]], 0, 4),
    "chunk_cat_out": lambda x: torch._chunk_cat([x.bfloat16()], 1, 2, out=x.new_empty(2, 2, 40)),
    "repeat": lambda x: x.repeat(2, 1, 3, 1),
    "foreach_copy": foreach_copy,
    "split": lambda x: torch.split_with_sizes_copy(x, [1, 0, 4], -1),
    "split_out": split_into_outs,
    "as_strided_copy": lambda x: torch.as_strided_copy(x, (4, 4), (1, 5), 3),
    "permute_copy": lambda x: torch.permute_copy(x, (3, 0, 2, 1)),
    "expand_copy": lambda x: torch.expand_copy(x[:1], (3, 3, 4, 5)),
    "unbind_copy": lambda x: torch.unbind_copy(x, 2),
    "transpose_copy": lambda x: torch.transpose_copy(x, 0, 3),
    "slice_copy": lambda x: torch.slice_copy(x, 3, 1, 4, 2),
    "select_copy": lambda x: torch.select_copy(x, 2, 1),
    "diagonal_copy": lambda x: torch.diagonal_copy(x, 0, 2, 3),
    "unfold_copy": lambda x: torch.unfold_copy(x, 3, 2, 1),
    "split_copy": lambda x: torch.split_copy(x, 2, 2),
    "view_copy": lambda x: torch.view_copy(x, (6, 20)),
}


def as_list(result):
    return [result] if isinstance(result, torch.Tensor) else list(result)


@pytest.mark.parametrize("name", SERVED)
def test_reaches_our_kernels(kernels, name):
    x = torch.randn(2, 3, 4, 5, device=kernels.device)
    with gemscopy.override(), on_kernels():
        actual = SERVED[name](x)
    with activity() as afterwards:
        expected = SERVED[name](x)
    assert not afterwards.kernels and not afterwards.fallbacks
    for ours, theirs in zip(as_list(actual), as_list(expected), strict=True):
        assert_same_tensor(ours, theirs)
        assert ours._version == theirs._version


@pytest.mark.parametrize(
    ("reason", "call"),
    [
        ("dtype", lambda x: x.to(torch.complex64)),
        ("dtype", lambda x: torch.cat([x, torch.complex(x, x)])),
        ("conj_or_neg", lambda x: x.view(torch.int32)._neg_view().clone()),
        ("foreign_memory", lambda x: foreign(x).clone()),
        ("foreign_memory", lambda x: foreign(-x).T.copy_(x.T)),
        ("foreign_memory", lambda x: torch.cat([foreign(x)])),
        ("foreign_memory", lambda x: torch.split_with_sizes_copy(foreign(x), [4])[0]),
    ],
)
def test_the_rest_goes_to_aten(kernels, reason, call):
    x = kernels.arange(4, 5)
    with gemscopy.override(), activity() as seen:
        actual = call(x)
    assert seen.fallbacks == {reason: 1} and seen.launches == 0
    assert_same_tensor(actual, call(x))


def test_foreign_memory_is_served_where_aten_would_not_use_memcpy(kernels):
    x = kernels.arange(4, 5)
    with gemscopy.override(), on_kernels():
        results = foreign(x).T.contiguous(), foreign(x).half(), foreign(-x).copy_(x[0])
    assert [result.tolist() for result in results] == [x.T.tolist(), x.tolist(), [x[0].tolist()] * 4]


def test_a_tensor_copied_onto_itself_leaves_its_list_in_one_launch(kernels):
    dsts, srcs = [kernels.arange(9) for _ in range(4)], [-kernels.arange(9) for _ in range(4)]
    srcs[1] = dsts[1]
    with gemscopy.override(), on_kernels() as seen:
        torch._foreach_copy_(dsts, srcs)
    assert seen.launches == 1 and [dst[1].item() for dst in dsts] == [-1, 1, -1, -1]


def test_a_pad_of_zero_width_counts_once(kernels):
    x = kernels.arange(4, 5)
    with gemscopy.override(), on_kernels() as seen:
        F.pad(x, (0, 0, 0, 0))
    assert seen.launches == 1


@pytest.mark.parametrize("view", [torch.Tensor.detach, torch.Tensor._neg_view])
def test_pieces_of_an_inference_tensor_have_atens_version(kernels, view):
    with torch.inference_mode():
        x = view(kernels.arange(4))
    with gemscopy.override(), activity() as seen:
        piece, _ = torch.split_with_sizes_copy(x, [1, 3])
    assert seen.launches and piece._version == torch.split_with_sizes_copy(x, [1, 3])[0]._version


def test_our_own_fallbacks_do_not_come_back(kernels):
    x, target = kernels.arange(4), kernels.arange(4, dtype=torch.complex64)
    with gemscopy.override(), falls_back("dtype") as seen:
        gemscopy.copy_(target, x)
    assert seen.fallbacks["dtype"] == 1


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.copy_(x[:3] + 1),
        lambda x: x[1:].copy_(x[:-1]),
        lambda x: x.byte().fill_(300),
        lambda x: x.byte().fill_(torch.tensor([3])),
        lambda x: torch.cat([x, x[None]]),
        lambda x: torch.cat([x], 2),
        lambda x: torch.cat([x, x], out=x),
        lambda x: torch.cat([x], out=x.int()),
        lambda x: torch.split_with_sizes_copy(x, [1, 2]),
        lambda x: torch.split_with_sizes_copy(x, [1, 3], out=[x + 1]),
        lambda x: torch._foreach_copy_([x], [x, x]),
        lambda x: torch.constant_pad_nd(x, (1, 1, 1)),
        lambda x: F.pad(x.byte(), (1, 1), value=300),
        lambda x: x.roll(1, 2),
        lambda x: x.clone(memory_format=torch.channels_last),
        lambda x: x.to(torch.int8, memory_format=torch.channels_last),
        lambda x: torch.ops.aten._to_copy(x, layout=torch.sparse_coo),
    ],
)
@pytest.mark.filterwarnings("ignore:An output with one or more")
def test_errors_are_atens_word_for_word(kernels, call):
    with pytest.raises((RuntimeError, IndexError, TypeError)) as expected:
        call(kernels.arange(4))
    with gemscopy.override(), pytest.raises(expected.type) as actual:
        call(kernels.arange(4))
    assert (actual.type, str(actual.value)) == (expected.type, str(expected.value))


def test_is_silent_and_may_be_left_on():
    done = python("import gemscopy; gemscopy.enable(); gemscopy.disable(); gemscopy.enable()")
    assert done.stdout == done.stderr == ""


@pytest.mark.gpu
def test_small_host_copies_stay_with_aten():
    with gemscopy.override(), falls_back("too_small"):
        assert torch.arange(4).cuda().cpu().tolist() == [0, 1, 2, 3]
        assert torch.empty(2, device="cuda").copy_(torch.tensor(3)).cpu().tolist() == [3, 3]


@pytest.mark.gpu
def test_the_profiler_shows_our_kernels():
    x = torch.randn(512, 512, device="cuda")
    with gemscopy.override(), torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        x.T.contiguous()
        torch.cuda.synchronize()
    assert any(event.name.startswith("gemscopy_tile") for event in profile.events())


def test_an_autocast_training_step_is_identical(kernels):
    def train():
        torch.manual_seed(0)
        model = torch.nn.TransformerEncoderLayer(16, 2, 16, dropout=0.0, batch_first=True, device=kernels.device)
        optimizer, losses = torch.optim.AdamW(model.parameters()), []
        for _ in range(2):
            optimizer.zero_grad()
            with (
                torch.autocast(kernels.device, torch.bfloat16),
                torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH),
            ):
                x = F.pad(torch.randn(2, 3, 16, device=kernels.device), (0, 0, 1, 0))
                losses.append(torch.cat([model(x).roll(1, 1), x], -1).square().mean())
            losses[-1].backward()
            optimizer.step()
        return losses, [parameter.grad for parameter in model.parameters()], list(model.parameters())

    with gemscopy.override(), activity() as seen:
        actual = train()
    assert seen.launches > 50
    torch.testing.assert_close(actual, train(), rtol=0, atol=0)


@pytest.mark.slow
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_ddp_and_fsdp2_train_identically(device):
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    output = run(
        *torchrun,
        ROOT / "tests" / "dispatch" / "distributed_training.py",
        device,
        env={**WITH_SUPPORT, "GLOO_SOCKET_IFNAME": "lo"},
    ).stdout
    assert output.count("ddp is identical") == output.count("fsdp2 is identical") == 2


@pytest.mark.parametrize("op", ["split", "chunk_cat"])
def test_hundreds_of_small_contiguous_pieces_are_left_to_aten(kernels, op):
    def call(count, columns):
        whole = kernels.arange(count, 2)[:, :columns]
        if op == "chunk_cat":
            return torch._chunk_cat(list(whole.view(count, 1, -1).expand(-1, 2 // columns, -1)), 0, 2)
        pieces = [whole.new_empty(1, columns) for _ in range(count)]
        torch.split_with_sizes_copy(whole, [1] * count, out=pieces)
        return torch.stack(pieces)

    for count, columns, fallbacks in ((256, 2, {"not_faster": 1}), (255, 2, {}), (256, 1, {})):
        with gemscopy.override(), activity() as seen:
            result = call(count, columns)
        assert seen.fallbacks == fallbacks
        assert torch.equal(result, call(count, columns))
