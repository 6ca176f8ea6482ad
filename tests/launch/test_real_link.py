"""Copies between the host and a real GPU, at their real sizes, beside the rest of CUDA and of the system."""

import mmap
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import gemscopy
from gemscopy._inspect import activity
from support.backends import falls_back, on_kernels
from support.links import RealLink, in_new_process, load_kernels, threads
from support.processes import python

pytestmark = pytest.mark.gpu
SHAPE = (2048, 3000)


@pytest.fixture(autouse=True)
def _enough_threads():
    load_kernels(RealLink())
    with threads(8):
        yield


def test_to_cuda_and_cpu():
    host = torch.randn(SHAPE)
    with gemscopy.override(), on_kernels():
        results = host.cuda().cpu(), host.T.to("cuda", torch.float64, memory_format=torch.contiguous_format).T.cpu()
    assert all(torch.equal(result, host.to(result.dtype)) for result in results)


def test_mapped_files_and_shared_memory(tmp_path):
    host = torch.randn(SHAPE)
    torch.save(host, tmp_path / "weights.pt")
    for source in (torch.load(tmp_path / "weights.pt", mmap=True), host.clone().share_memory_()):
        with gemscopy.override(), on_kernels():
            gpu = source.cuda()
        assert torch.equal(gpu.cpu(), host)


@pytest.mark.parametrize("is_upload", [True, False])
@pytest.mark.parametrize("row", [37, 1001])
def test_a_view_that_ends_with_its_registered_pages(is_upload, row):
    size = 1 << 22
    whole = torch.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), dtype=torch.uint8)[:size].random_()
    rows = size // (row + 3)
    host = whole[-rows * (row + 3) :].view(rows, row + 3)[:, 3:]
    gpu = torch.randint_like(host, 256, device="cuda")
    torch.cuda.check_error(torch.cuda.cudart().cudaHostRegister(whole.data_ptr(), size, 0))
    try:
        with on_kernels() as seen:
            gemscopy.copy_(*[gpu, host][:: 1 if is_upload else -1])
    finally:
        torch.cuda.cudart().cudaHostUnregister(whole.data_ptr())
    assert seen.launches <= 2 and seen.ran("copy_engine") == (row > 128) and torch.equal(gpu.cpu(), host)


@pytest.mark.parametrize("non_blocking", [False, True])
@pytest.mark.parametrize("is_pinned", [False, True])
def test_sync_debug_mode(is_pinned, non_blocking):
    host, gpu = torch.ones(SHAPE, pin_memory=is_pinned).T, torch.zeros(SHAPE[::-1], device="cuda")
    try:
        torch.cuda.set_sync_debug_mode("error")
        if not non_blocking:
            with gemscopy.override(), activity() as seen, pytest.raises(RuntimeError, match="synchronizing CUDA"):
                gpu.copy_(host)
            assert seen.launches == 0
        torch.cuda.set_sync_debug_mode("warn")
        with gemscopy.override(), on_kernels(), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            host.copy_(gpu.copy_(host, non_blocking), non_blocking)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert len(caught) == (0 if non_blocking else 2)


def test_aten_takes_the_call_during_capture():
    host, gpu = torch.ones(SHAPE, pin_memory=True), torch.zeros(SHAPE, dtype=torch.float16, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph), falls_back("graph_capture"):
        gemscopy.copy_(gpu, host, non_blocking=True)
    host.fill_(3)
    graph.replay()
    assert (gpu == 3).all()


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["global", "thread_local"])
def test_copies_of_other_threads_leave_a_capture_whole(mode):
    """They are the process's first: they start the helpers, allocate staging and temporaries, and load the kernels."""
    source = f"""
        from concurrent.futures import ThreadPoolExecutor
        host = torch.rand(2048, 4096)
        pinned, gpus = host.pin_memory(), torch.zeros(4, 2048, 4096, device="cuda")
        halves = torch.zeros(4, 2048, 4096, dtype=torch.float16, device="cuda")
        y, graph = torch.zeros(8, device="cuda").add_(1), torch.cuda.CUDAGraph()
        streams = [torch.cuda.Stream() for _ in gpus]

        def prefetch(gpu, half, stream):
            with torch.cuda.stream(stream):
                gpu.copy_(host, non_blocking=True)
                half.copy_(pinned, non_blocking=True)
                gpu.view(4096, -1).copy_(pinned.T, non_blocking=True)
                torch._foreach_copy_(list(gpu), list(pinned), non_blocking=True)

        with gemscopy.override(), torch.cuda.graph(graph, capture_error_mode={mode!r}):
            y.add_(1)
            with on_kernels(), ThreadPoolExecutor(4) as pool:
                list(pool.map(prefetch, gpus, halves, streams))
        graph.replay()
        torch.cuda.synchronize()
        assert (y == 2).all() and (gpus.cpu() == host).all() and (halves.cpu() == host.half()).all()
    """
    in_new_process("cuda", source)


def test_a_mapping_closes_once_its_copy_has_ended():
    mapping, runtime = mmap.mmap(-1, 8 << 20), torch.cuda.cudart()
    host = torch.from_numpy(np.frombuffer(mapping, np.float32))
    torch.cuda.check_error(runtime.cudaHostRegister(host.data_ptr(), host.nbytes, 0))
    with gemscopy.override(), on_kernels():
        host.to("cuda", torch.float16, non_blocking=True)
    torch.cuda.synchronize()
    runtime.cudaHostUnregister(host.data_ptr())
    del host
    mapping.close()
    assert mapping.closed


def test_threads_share_a_bounded_staging():
    def there_and_back(value):
        host, back = torch.full(SHAPE, value), torch.empty(SHAPE[::-1])
        with torch.cuda.stream(torch.cuda.Stream()):
            gpu = gemscopy.copy_(torch.empty(SHAPE[::-1], device="cuda"), host.T, non_blocking=True)
            return bool((gemscopy.copy_(back.view(SHAPE).T, gpu) == value).all())

    before = torch.cuda.host_memory_stats().get("allocated_bytes.current", 0)
    with activity() as seen, ThreadPoolExecutor(8) as pool:
        assert all(pool.map(there_and_back, map(float, range(32))))
    assert seen.launches and set(seen.fallbacks) <= {"no_staging"}
    assert torch.cuda.host_memory_stats()["allocated_bytes.current"] - before <= 128 << 20


@pytest.mark.slow
def test_over_2_to_the_32_bytes_in_expandable_segments():
    source = """
        import torch, gemscopy
        torch.set_num_threads(8)
        rows = torch.arange(4200, dtype=torch.int16)[:, None]
        host, gpu = rows.expand(-1, 2**19 + 8).contiguous(), torch.empty(4200, 2**19, dtype=torch.int16, device="cuda")
        gemscopy.copy_(gpu, host[:, 8:])
        assert (gpu == rows.cuda()).all()
        pinned = torch.empty(4200, 8200, dtype=torch.int16, pin_memory=True)[:, 8:]
        assert (gemscopy.copy_(pinned, gpu[:, :8192]) == rows).all()
        gemscopy.foreach_copy_(list(gpu[:, 8192:16384]), list(pinned))
        assert (gpu == rows.cuda()).all()
        print(gemscopy.stats()["fallbacks"], list(gemscopy.stats()["kernels"]))
    """
    output = python(source, env={"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}).stdout
    assert output.strip() == "{} ['gemscopy_copy_engine']"
