"""Streams, graphs, threads, devices, forks, memory and size. All of these need a GPU."""

import resource
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import gemscopy
from gemscopy._random_calls.tensors import Layout, meta
from support.backends import on_kernels
from support.processes import WITH_SUPPORT, python
from support.tensors import noise

pytestmark = pytest.mark.gpu


def test_the_current_stream_is_honoured():
    x, side = torch.zeros(64, 64, device="cuda"), torch.cuda.Stream()

    def calls():
        return gemscopy.lift_fresh_copy(x.T), gemscopy.split_with_sizes_copy(x, [1, 63], 1)[1], gemscopy.zero_(x[0])

    calls()  # loading a kernel may wait for the GPU
    x.fill_(0)
    torch.cuda.synchronize()
    with torch.cuda.stream(side), on_kernels():
        torch.cuda._sleep(200_000_000)
        x.fill_(1)
        copied, piece, _ = calls()
    torch.cuda.synchronize()
    assert copied.all() and piece.all() and x[1:].all() and not x[0].any()


def test_first_calls_inside_a_graph_capture():
    python(
        """
        import torch, gemscopy
        from support.programs import Everything
        x, graph = torch.zeros(6, 8, device="cuda"), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            y = Everything()(x)
            shifted = x.clone()
            gemscopy.copy_(shifted[:, 1:], shifted[:, :-1])
            gemscopy.copy_(shifted[:, 0], 2.5)
        assert gemscopy.stats()["launches"] > 20 and not gemscopy.stats()["fallbacks"]
        for _ in range(2):
            x.copy_(torch.randn(6, 8))
            graph.replay()
            assert torch.equal(y.cpu(), Everything()(x.cpu()))
            assert torch.equal(shifted[:, 1:], x[:, :-1]) and (shifted[:, 0] == 2.5).all()
        """,
        env=WITH_SUPPORT,
    )


def test_first_calls_race_from_threads_without_a_context():
    python("""
        import threading, torch, gemscopy
        x = torch.randn(300, 301, device="cuda")
        outs = [torch.empty(301, 300, device="cuda") for _ in range(16)]
        start = threading.Barrier(len(outs))
        threads = [threading.Thread(target=lambda out=out: (start.wait(), gemscopy.copy_(out, x.T))) for out in outs]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert all(torch.equal(out, x.T) for out in outs) and gemscopy.stats()["launches"] == len(outs)
    """)


def test_a_fresh_thread_allocates():
    x = torch.randn(5, 7, device="cuda")
    torch.cuda.empty_cache()
    with ThreadPoolExecutor(1) as pool, on_kernels():
        result = pool.submit(gemscopy.as_strided_copy, x, [2**22, 7], [0, 1]).result()
    assert (result == x[0]).all()


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_a_gpu_that_is_not_the_current_one():
    x = torch.randn(40, 50, device="cuda:1")
    with torch.cuda.device(0), on_kernels():
        result = gemscopy.lift_fresh_copy(x.T)
        assert torch.cuda.current_device() == 0
    assert result.device == x.device and torch.equal(result, x.T)


def test_out_of_memory_is_torchs_error_and_passes():
    x, out = torch.arange(4.0, device="cuda"), torch.ones(2, device="cuda")
    for options in ({}, {"out": out[:0]}):
        with pytest.raises(torch.OutOfMemoryError):
            gemscopy.as_strided_copy(x, [2**40], [0], **options)
    with on_kernels():
        assert gemscopy.as_strided_copy(x, [2], [2]).tolist() == [0, 2]
    assert options["out"].shape == (0,) and out.tolist() == [1, 1]


@pytest.mark.slow
def test_a_million_calls_from_eight_threads_leak_nothing():
    start = threading.Barrier(8)

    def work(index, rounds):
        with torch.cuda.stream(streams[index]):
            x = torch.arange(96, device="cuda").view(8, 12) + index
            y, expected = torch.empty(12, 8, device="cuda"), x.clone()
            start.wait()
            for _ in range(rounds):  # each round feeds the next, so one wrong call shows at the end
                gemscopy.copy_(y, x.T)
                gemscopy.fill_(x, -1)
                pieces = gemscopy.split_with_sizes_copy(y, [5, 7])
                gemscopy.copy_(x, gemscopy.as_strided_copy(gemscopy.cat(pieces), [8, 12], [1, 8]))
            return torch.equal(x, expected)

    def usage_after(rounds):
        assert all(pool.map(work, range(8), [rounds] * 8))
        torch.cuda.synchronize()
        with open("/proc/self/statm") as file:
            return (
                int(file.read().split()[1]) * resource.getpagesize(),
                torch.cuda.memory_allocated(),
                torch.cuda.memory_reserved(),
            )

    streams = [torch.cuda.Stream() for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        before = usage_after(500)
        with on_kernels() as seen:
            after = usage_after(21_000)
    assert seen.launches > 10**6
    assert after[0] - before[0] < 8 * 2**20 and after[1:] == before[1:]  # under 8 bytes a call


HUGE = 2**32 + 2**20
ODD = 65537  # its square is just over 2^32
DEEP = [3] * 12 + [2] * 13
# By family: the destination and the source, which are made to cast if the name says so.
HUGE_COPIES = {
    "rows_b8": (meta(HUGE), meta(HUGE)),
    "rows_cast": (meta(HUGE), meta(HUGE)),
    "joined": (meta(ODD, ODD), meta(ODD, ODD + 2)[:, 1:-1]),
    "ragged": (meta(ODD, ODD + 2)[:, 1:-1], meta(ODD, ODD)),
    "tile_b8": (meta(2**16 + 16, 2**16), meta(2**16, 2**16 + 16).T),
    "tile_ragged": (meta(ODD, ODD), meta(ODD, ODD).T),
    "staged_cast": (meta(ODD, ODD), meta(ODD, ODD).T),
    "staged_cells": (meta(20725, 20725, 10), meta(20725, 20725, 10).transpose(0, 1)),
    "box": (meta(29309, 29309, 5), meta(29309, 29309, 5).transpose(0, 1)),
    "gather": (meta(4, HUGE // 12 + 1, 3), meta(4, 3, HUGE // 12 + 1).mT),
    "batch": (meta(*DEEP), meta(*DEEP[::-1]).permute(*range(24, -1, -1))),
}


@pytest.fixture(scope="module")
def huge_buffers():
    if torch.cuda.mem_get_info()[0] < 5 * HUGE:
        pytest.skip("needs 20 GiB of free GPU memory")
    yield [noise(HUGE + 2**26, torch.uint8, "cuda") for _ in range(2)]
    torch.cuda.empty_cache()


@pytest.mark.slow
@pytest.mark.parametrize("family", HUGE_COPIES)
def test_more_than_2_to_the_32_elements(huge_buffers, family):
    buffer, src_buffer = huge_buffers
    expected = buffer.fill_(1).clone()
    dst_layout, src_layout = map(Layout.of, HUGE_COPIES[family])
    dst, src = (
        dst_layout.view(buffer),
        src_layout.view(src_buffer.view(torch.int8 if "cast" in family else torch.uint8)),
    )
    dst_layout.view(expected).copy_(src)
    with on_kernels() as seen:
        gemscopy.copy_(dst, src)
    assert dst.numel() > 2**32 and any(name.startswith(f"gemscopy_{family}") for name in seen.kernels), seen
    assert torch.equal(buffer, expected)


@pytest.mark.slow
def test_huge_fills_and_splits(huge_buffers):
    buffer, source = huge_buffers
    for view in (lambda t: t[:HUGE], lambda t: t.as_strided((ODD, ODD), (ODD + 2, 1), 1)):
        expected = buffer.fill_(1).clone()
        view(expected).fill_(7)
        with on_kernels():
            gemscopy.fill_(view(buffer), 7)
        assert torch.equal(buffer, expected)
    del expected
    sizes = [5, HUGE - 2**20 + 3, 2**20 - 8]
    with on_kernels():
        pieces = gemscopy.split_with_sizes_copy(source[:HUGE], sizes)
    assert all(map(torch.equal, pieces, source[:HUGE].split(sizes)))


def test_a_split_into_100000_pieces():
    sizes = torch.randint(1, 9, (100_000,)).tolist()
    source = noise(2 * sum(sizes), torch.int16, "cuda").view(2, -1)
    with on_kernels() as seen:
        pieces = gemscopy.split_with_sizes_copy(source, sizes, 1)
    assert seen.launches < len(sizes) / 200 and torch.equal(torch.cat(pieces, 1), source)
