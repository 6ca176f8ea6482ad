"""gemscopy.profile(). Its times are shown by the benchmark; these tests look at all else."""

import json
import sys

import pytest
import torch

import gemscopy
from benchmarks import random_calls
from gemscopy._profiler import arguments, recorder, replay
from gemscopy._profiler.gpu_clock import Busy
from support.backends import activity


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
        x.index_put_((index,), x[0] + 1, accumulate=True)
        assert "has not ended" in str(report)
        launches = gemscopy.stats()["launches"]
    assert gemscopy.stats()["launches"] == launches and seen.fallbacks["accumulate"] == 1 and not gemscopy.is_enabled()
    figures = json.loads(json.dumps(report.to_dict()))
    assert rows(report).items() >= {"flip": (3, 960), "_index_put_impl_": (1, 120), "roll": (1, 320)}.items()
    assert all(row["gemscopy_seconds"] > 0 < row["aten_seconds"] for row in figures["ops"])
    assert (figures["lines"][0]["line"], figures["lines"][0]["bytes"]) == (f"{__file__}:{line}", 960)
    assert {"op": "_index_put_impl_", "reason": "accumulate", "calls": 1} in figures["left_to_aten"]
    text = str(report)
    assert all(part in text for part in ("flip", f"test_profile.py:{line}", "accumulate", "scratch tensors"))


@pytest.mark.parametrize("name", random_calls.CALLS)
def test_every_op_can_be_replayed(kernels, name):
    call = random_calls.CALLS[name](random_calls.Draw(1, kernels.device, 2**12))
    with gemscopy.profile() as report:
        call()
    assert rows(report) and all(size > 0 for _, size in rows(report).values()) and not report.to_dict()["not_replayed"]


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

    monkeypatch.setattr(replay, "on_scratch", no_room)
    x = kernels.arange(3, 4)
    with gemscopy.profile() as report:
        x.flip(0)
    assert "1 x flip of float32[3, 4]: does not fit in memory" in str(report)


def test_profiles_nest_keep_the_choice_and_survive_an_error(kernels):
    x = kernels.arange(3, 4)
    with gemscopy.override(only=["flip"]), gemscopy.profile() as outer:
        with pytest.raises(IndexError), gemscopy.profile() as inner:
            x.flip(0).roll(1).flip(7)
        x.flip(1)
    assert (rows(inner), rows(outer)) == ({"flip": (1, 48)}, {"flip": (2, 96)})


@pytest.mark.parametrize(("aten_seconds", "is_little"), [(0.12, True), (0.14, False)])
def test_it_says_when_there_is_little_to_gain(aten_seconds, is_little):
    report, call = gemscopy.Report(), recorder.Call(torch.ops.aten.flip.default, (), [])
    call.lines["a.py:1"] = 1
    report.fill(recorder.Record(), Busy(1.0, is_known=True), 2.0)
    report.add(call, replay.Timing(8, 0.1, aten_seconds, is_wall_time=False))
    assert ("little to gain" in str(report)) == is_little and f"{aten_seconds + 0.9:.2f} times as fast" in str(report)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_without_a_gpu_it_says_so():
    with gemscopy.profile() as report:
        assert torch.ones(2).flip(0).sum() == 2
    assert "No GPU was found" in str(report)


@pytest.mark.gpu
def test_the_host_link_counts_in_wall_time_and_graphs_are_listed():
    host, x = torch.ones(2000, 2000, pin_memory=True), torch.ones(99, 99, device="cuda")
    with gemscopy.profile() as report:
        host[:, :1000].cuda()
        with torch.cuda.graph(torch.cuda.CUDAGraph()):
            x.flip(0)
    figures = report.to_dict()
    assert [(row["op"], row["clock"], row["bytes"]) for row in figures["ops"] if row["op"] == "copy_"] == [
        ("copy_", "wall", 8_000_000)
    ]
    assert {"op": "flip", "reason": "captured in a CUDA graph", "calls": 1} in figures["not_replayed"]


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
