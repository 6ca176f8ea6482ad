"""gemscopy.profile(). Its times are shown by the benchmark; these tests look at all else."""

import dataclasses
import json
import mmap
import re
import signal
import sys
from unittest import mock

import pytest
import torch

import gemscopy
from gemscopy._inspect import activity
from gemscopy._profiler import arguments, gpu_clock, recorder, replay, scratch
from gemscopy._profiler.gpu_clock import Busy
from gemscopy._random_calls import SERVED, TimedDraw, timed_call
from gemscopy._random_calls.tensors import meta
from gemscopy._testing import substituted
from support.links import BUILT_ARCH
from support.processes import WITH_SUPPORT, python


@pytest.fixture(autouse=True)
def _quick_replays(monkeypatch):
    monkeypatch.setattr(replay, "ROUNDS", 1)


def rows(report):
    return {row["op"]: (row["calls"], row["bytes"]) for row in report.to_dict()["ops"]}


def test_calls_bytes_lines_and_reasons(kernels):
    x, index = kernels.arange(8, 10), kernels.tensor([1, 5, 5])
    with activity() as seen, gemscopy.profile() as report:
        line = sys._getframe().f_lineno + 2
        for _ in range(3):
            x.flip(0)
        x[index] = x[:3] + 1
        x.T.roll(1, 0)
        x.T.take(index)
        assert "has not ended" in str(report)
        launches = gemscopy.stats()["launches"]
    assert gemscopy.stats()["launches"] == launches and seen.fallbacks["layout"] == 1 and not gemscopy.is_enabled()
    figures = json.loads(json.dumps(report.to_dict()))
    assert rows(report).items() >= {"flip": (3, 960), "_index_put_impl_": (1, 120), "roll": (1, 320)}.items()
    assert all(row["gemscopy_seconds"] > 0 < row["aten_seconds"] for row in figures["ops"])
    assert (figures["lines"][0]["line"], figures["lines"][0]["bytes"]) == (f"{__file__}:{line}", 960)
    (left,) = (row for row in figures["left_to_aten"] if row["op"] == "take")
    assert (left["reason"], left["calls"]) == ("layout", 1) and left["seconds"] > 0
    text = str(report)
    assert all(part in text for part in ("flip", f"test_profile.py:{line}", "layout", "scratch tensors"))


@pytest.mark.parametrize("idle_ops", [0, 6000])
def test_a_backward_op_has_the_line_of_its_forward_one(kernels, idle_ops):
    x, index = kernels.arange(8, 10).requires_grad_(), kernels.tensor([1, 5, 5])
    with gemscopy.profile() as report:
        for _ in range(idle_ops):  # after which the profiler stops watching for autograd's nodes
            torch.empty(0)
        line = sys._getframe().f_lineno + 2
        for _ in range(2):
            picked = x[index]
            sliced = picked[:, 1:]
            sliced.sum().backward()
    lines = {row["line"]: row["calls"] for row in report.to_dict()["lines"]}
    assert lines[f"{__file__}:{line}"] == lines[f"{__file__}:{line + 1} (backward)"] == 2
    assert lines[f"{__file__}:{line} (backward)"] >= (1 if idle_ops else 2)  # the op that wakes it goes unnoted


def test_it_says_where_the_time_still_goes():
    kernels = {"gemscopy_tile": 1.0, "_ZN5cudnn16nchwToNhwcKernelI6__half": 3.0, "Memcpy HtoD": 0.5, "sm90_gemm": 5.5}
    report, call = gemscopy.Report(), recorder.Call(torch.ops.aten.flip.default, (), [], reason="layout")
    call.lines["<a>.py:1"] = 4
    report.fill(recorder.Record(), Busy(kernels), 20.0)
    report.add(call, replay.Timing(8, 0.25, 0.25, is_wall_time=False))
    parts = {"gemscopy": 1, "left_to_aten": 1, "cudnn_transposes": 3, "host_copies": 0.5, "rest": 4.5}
    assert report.to_dict()["remaining_gpu_seconds"] == parts
    assert re.search(r"channels_last.* 3,000.0 ms +30%\n(.*\n)+  flip: layout +4 +1,000.0 ms", str(report))


@pytest.mark.gpu
def test_cudnns_transposes_are_found_and_channels_last_ends_them():
    convolution, shares = torch.nn.Conv2d(64, 64, 3, padding=1).cuda().half(), []
    for memory_format in (torch.contiguous_format, torch.channels_last):
        images = torch.ones(8, 64, 128, 128, device="cuda").half().contiguous(memory_format=memory_format)
        convolution.to(memory_format=memory_format)
        with gemscopy.profile() as report:
            convolution(images).flip(0).cpu()
        parts = report.to_dict()["remaining_gpu_seconds"]
        assert min(parts["gemscopy"], parts["host_copies"], parts["rest"]) > 0
        shares.append(parts["cudnn_transposes"])
    assert shares[0] > 0 == shares[1]


@pytest.mark.parametrize("name", SERVED)
def test_every_op_can_be_replayed(kernels, name):
    draw = TimedDraw(1, 2**12)
    call = timed_call(name, SERVED[name](draw), draw.make_buffers(kernels.device))
    with (
        substituted(thresholds={"fill.memset_bytes": 0, "run_length.least_unwaited_steps": 0}),
        gemscopy.profile() as report,
    ):
        call()
    assert rows(report) and all(size > 0 for _, size in rows(report).values()) and not report.to_dict()["not_replayed"]


def test_a_replay_fits_its_sources_to_the_samples(kernels, monkeypatch):
    """Otherwise it would end the program's CUDA context with an assert."""
    monkeypatch.setattr(recorder, "LARGEST_SAMPLE", 64)
    x, position = torch.zeros(3200, device=kernels.device), kernels.arange(3200, dtype=torch.int64)
    mask = position % 100 < 2  # which is set wherever it is sampled
    offsets = (position[:1000] * 3).contiguous()
    with substituted(thresholds={"run_length.least_unwaited_steps": 0}), gemscopy.profile() as report:
        x.masked_scatter_(mask, x[:64] + 1)
        x[mask] = x[:64] + 1
        torch.repeat_interleave(mask.long(), output_size=64)
        torch.ops.aten._jagged_to_padded_dense_forward(x, [offsets], [3])
    assert {"masked_scatter_", "_index_put_impl_", "repeat_interleave", "_jagged_to_padded_dense_forward"} <= set(
        rows(report)
    )
    assert "failed" not in str(report)


def test_the_replay_gets_the_real_indices_and_layouts(kernels, monkeypatch):
    replayed, real = [], replay.spread_sample
    monkeypatch.setattr(replay, "spread_sample", lambda sample, tensor: (real(sample, tensor), replayed.append(tensor)))
    table, index = kernels.arange(50, 4), torch.randint(50, (30, 3), device=kernels.device)[:, 1:2].expand(30, 4)
    with gemscopy.profile():
        table.gather(0, index)
    assert torch.equal(replayed[0], index) and replayed[0].stride() == index.stride()


@pytest.mark.parametrize("count", [100, 1024, 1025, 7777])
def test_a_sample_is_bounded_and_spreads_over_its_tensor(count):
    index, scratch = torch.arange(1, count + 1), torch.zeros(count, dtype=torch.int64)
    sample = arguments.take_sample(index, 1024)
    arguments.spread_sample(sample, scratch)
    assert sample.numel() == min(count, 1024) and (scratch > 0).all() and (scratch - index).abs().max() <= count / 16


def test_sampling_a_transposed_mask_copies_only_the_sample():
    mask = (torch.rand(3, 700, 900) < 0.5).permute(2, 0, 1)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], profile_memory=True) as profile:
        sample = arguments.take_sample(mask, 4096)
    sizes = [event.nbytes() for event in profile.profiler.kineto_results.events() if event.name() == "[memory]"]
    assert max(sizes) == sample.numel() == 4096 and torch.equal(sample[0], mask[0, 0, :128])


def view_of(tensor, device="cpu"):
    return dataclasses.replace(arguments.View.of(tensor), device=torch.device(device))


def test_scratch_drops_wide_gaps_and_keeps_alignment():
    whole = meta(32, 2**30 + 3)
    views = [view_of(tensor) for tensor in (whole[:, 5:24581], whole[:1, :100], whole[-1:, -100:].T)]
    for view, tensor in zip(views, scratch.Scratch(views).values, strict=True):
        assert tensor.shape == view.shape and tensor.untyped_storage().nbytes() <= view.nbytes + 33 * 256
        assert [stride % 64 for stride in tensor.stride()] == [stride % 64 for stride in view.stride]
        assert tensor.data_ptr() % 256 == view.offset % 256 and tensor.is_contiguous() == (view is not views[0])
    with pytest.raises(scratch.TooLargeError):
        scratch.Scratch([view_of(meta(2**22, 2**10)[:, 0])])


@pytest.mark.parametrize("shape", [(2**32,), (2, 2**31), (2**20, 2**12)])
@pytest.mark.parametrize("is_list", [False, True])
def test_a_large_host_copy_is_replayed_in_part(shape, is_list):
    dst, src = view_of(meta(*shape)), view_of(meta(shape[-1]))
    (dsts, srcs, _), share = scratch.share_of_host_copy(((dst,) * 3, (src,) * 3, True) if is_list else (dst, src, True))
    part, source = (dsts[0], srcs[0]) if is_list else (dsts, srcs)
    assert part.nbytes == scratch.LARGEST_HOST_COPY == share * dst.nbytes * (3 if is_list else 1)
    assert source.shape == part.shape[-1:]


def test_a_download_into_new_memory_is_replayed_into_new_memory(link, monkeypatch):
    dropped, drop = [], scratch.Scratch.drop_host_pages
    monkeypatch.setattr(scratch.Scratch, "drop_host_pages", lambda self: dropped.append(drop(self)))
    gpu, host = link.to_gpu(torch.ones(2**20)), torch.frombuffer(mmap.mmap(-1, 2**22), dtype=torch.float32)
    if link.device == "cpu":
        link.declare(host, "pageable")
    for is_new in (True, False):
        dropped.clear()
        with gemscopy.profile() as report:
            host.copy_(gpu)
        assert rows(report) == {"copy_": (1, 2**22)} and bool(dropped) == is_new


class Stop(RuntimeError):
    pass


@pytest.mark.parametrize("error", [SystemExit(3), KeyboardInterrupt(), RuntimeError("mine"), TypeError(), Stop()])
def test_what_a_signal_handler_raises_inside_the_observer_comes_after_the_op(kernels, monkeypatch, error):
    def handler(*_):
        raise error

    x, earlier = kernels.arange(3), signal.signal(signal.SIGUSR1, handler)
    monkeypatch.setattr(recorder, "line_of", lambda _: signal.raise_signal(signal.SIGUSR1))
    version = x._version
    try:
        with gemscopy.profile(), pytest.raises(type(error)) as raised:
            x.fill_(0)
            for _ in range(100):
                sys.getrefcount(x)
    finally:
        signal.signal(signal.SIGUSR1, earlier)
    assert raised.value is error and x.tolist() == [0, 0, 0] and x._version == version + 1


@pytest.mark.slow
def test_dynamo_does_not_compile_the_observer():
    """The stand-in driver runs no Python, which Dynamo would compile too."""
    source = """
        import torch, gemscopy
        from support.links import stand_in_driver
        gemscopy._C.testing.substitute(cpu_as_gpu=0, driver=stand_in_driver()[0])

        @torch.compile(backend="eager")
        def program(x, i):
            for _ in range(2):
                torch._dynamo.graph_break()  # in a loop, so the frame runs eagerly
                x = x[i]
            return x

        x, i = torch.ones(2), torch.tensor([1, 0])
        with gemscopy.profile():
            program(x, i)
            (call,) = gemscopy._profiler.recorder._records[0].calls.values()
        assert call.lines.total() == 2
        assert torch._dynamo.utils.counters["frames"]["total"] <= 2
    """
    python(source, env=WITH_SUPPORT | {"STAND_IN_ARCH_0": BUILT_ARCH})


def test_memory_stays_bounded(kernels, monkeypatch):
    monkeypatch.setattr(recorder, "MOST_CALLS", 4)
    x = kernels.arange(300)
    with gemscopy.profile() as report:
        for length in (*range(200, 220), 2, 4, 8, 16, 32, 64):
            x[:length].flip(0)
        assert len(recorder._records[-1].calls) == 8
    untimed = report.to_dict()["not_replayed"]
    assert [row["reason"] for row in untimed] == ["too many distinct calls"]
    assert rows(report)["flip"][0] == 26 - untimed[0]["calls"] > 20


def test_a_call_that_does_not_fit_is_listed(kernels, monkeypatch):
    def no_room(_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(replay, "Scratch", no_room)
    x = kernels.arange(3, 4)
    with gemscopy.profile() as report:
        x.flip(0)
    assert re.search(r"flip of float32\[3, 4\]: does not fit in memory +1\n", str(report))


def test_profiles_nest_keep_the_choice_and_survive_an_error(kernels):
    x = kernels.arange(3, 4)
    with gemscopy.override(only=["flip"]), gemscopy.profile() as outer:
        with pytest.raises(IndexError), gemscopy.profile() as inner:
            x.flip(0).roll(1).flip(7)
        x.flip(1)
    assert (rows(inner), rows(outer)) == ({"flip": (1, 48)}, {"flip": (2, 96)})


def report_of_one_call(our_seconds, aten_seconds):
    """In a program with a second of GPU time."""
    report, call = gemscopy.Report(), recorder.Call(torch.ops.aten.flip.default, (), [])
    call.lines["a.py:1"] = 1
    report.fill(recorder.Record(), Busy({"matmul": 1.0}), 2.0)
    report.add(call, replay.Timing(8, our_seconds, aten_seconds, is_wall_time=False))
    return report


@pytest.mark.parametrize(("aten_seconds", "is_little"), [(0.12, True), (0.14, False)])
def test_it_says_when_there_is_little_to_gain(aten_seconds, is_little):
    report = report_of_one_call(0.1, aten_seconds)
    assert ("little to gain" in str(report)) == is_little and f"{aten_seconds + 0.9:.2f} times as fast" in str(report)


@pytest.mark.parametrize(
    ("aten_seconds", "words"), [(0.00099, "saved 0.0 ms of GPU"), (0.0008, "saved -0.2 ms of GPU")]
)
def test_a_loss_has_a_sign_unless_it_rounds_to_nothing(aten_seconds, words):
    report = report_of_one_call(0.001, aten_seconds)
    assert words in str(report)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_without_a_gpu_it_says_so():
    with gemscopy.profile() as report:
        assert torch.ones(2).flip(0).sum() == 2
    assert "No GPU was found" in str(report) and not report.to_dict()["is_little_gain"]


@pytest.mark.gpu
def test_the_host_link_counts_in_wall_time():
    host = torch.ones(2000, 2000, pin_memory=True)
    with gemscopy.profile() as report:
        host[:, :1000].cuda()
    assert [(row["op"], row["clock"], row["bytes"]) for row in report.to_dict()["ops"]] == [
        ("copy_", "wall", 8_000_000)
    ]


@pytest.mark.gpu
def test_captured_calls_count_by_their_replays():
    x, (earlier, replayed, unused) = torch.ones(10, 10, device="cuda"), (torch.cuda.CUDAGraph() for _ in range(3))
    with torch.cuda.graph(earlier):
        x.add_(1)
    with gemscopy.profile() as report:
        with torch.cuda.graph(replayed):
            for _ in range(2):
                x.flip(0)
        with torch.cuda.graph(unused):
            x.roll(1)
        for graph in [replayed] * 7 + [earlier] * 3:
            graph.replay()
    figures = report.to_dict()
    assert rows(report)["flip"] == (14, 5600) and "roll" not in rows(report) and not figures["is_little_gain"]
    assert {row["reason"]: row["calls"] for row in figures["not_replayed"]} == {
        "captured before the profile began": 3,
        "captured in a graph that was not replayed": 1,
    }
    assert not hasattr(torch.cuda.CUDAGraph.replay, "__wrapped__")


@pytest.mark.gpu
def test_the_gpu_time_is_unknown_once_another_profiler_has_taken_the_activity():
    x = torch.ones(999, 999, device="cuda")
    with gemscopy.profile() as report:
        x.flip(0)
        # As one that gemscopy does not know of.
        with mock.patch.dict(vars(torch.autograd.profiler), gpu_clock._torchs_own), torch.profiler.profile():
            x.roll(1)
    assert report.to_dict()["gpu_seconds"] is None and "whole GPU time is unknown" in str(report)


@pytest.mark.gpu
@pytest.mark.parametrize("is_inside", [True, False])
def test_beside_torchs_profiler(is_inside):
    x, theirs = torch.ones(999, 999, device="cuda"), torch.profiler.profile()
    if is_inside:
        with gemscopy.profile() as report:
            x.flip(0)
            with theirs:
                x.roll(1, 0)
            x.flip(1)
    else:
        with theirs, gemscopy.profile() as report:
            x.flip(0).roll(1, 0).flip(1)
    assert any("gemscopy_" in event.key and event.device_time_total > 0 for event in theirs.key_averages())
    assert (rows(report)["flip"][0], rows(report)["roll"][0]) == (2, 1)
    assert bool(report.to_dict()["gpu_seconds"]) == is_inside
