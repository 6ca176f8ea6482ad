"""When a copy over the link waits, and what it keeps alive. Each test holds the stream, so a missing guard shows."""

import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import gemscopy
from support.backends import activity, on_kernels
from support.links import HOMES, threads
from support.seam import planned_as_larger

COUNT = 6400
VALUES = torch.arange(float(COUNT))


@pytest.fixture(autouse=True)
def _small_copies_count_as_large(link):
    with planned_as_larger(1024), threads(8):
        yield


def columns(buffer):
    return buffer.view(64, -1).T


def blocks(buffer):
    return list(buffer.view(200, -1))


def warmed(link, call):
    """Loading a kernel and taking the staging wait for the GPU, which would hide a missing guard."""
    call()
    link.finish()
    link.hold()
    with on_kernels():
        call()


@pytest.mark.parametrize("non_blocking", [False, True])
@pytest.mark.parametrize("home", HOMES)
def test_a_strided_source_may_be_refilled_at_once(link, home, non_blocking):
    host, gpu = link.to_host(VALUES, home), link.to_gpu(-VALUES).view(-1, 64)
    warmed(link, lambda: gemscopy.copy_(gpu, columns(host), non_blocking))
    host.zero_()
    link.finish()
    assert torch.equal(gpu.cpu(), columns(VALUES))


@pytest.mark.parametrize("home", HOMES)
def test_strided_blocks_may_be_refilled_at_once(link, home):
    host, gpu = link.to_host(VALUES, home), link.to_gpu(-VALUES)
    if home == "pageable":
        pairs = [gpu.view(-1, 64)], [columns(host)]
    else:
        pairs = list(gpu.view(200, 8, 4)), list(host.view(200, 4, 8).mT)
    warmed(link, lambda: gemscopy.foreach_copy_(*pairs, non_blocking=True))
    expected = torch.stack(pairs[1])
    host.zero_()
    link.finish()
    assert torch.equal(gpu.cpu(), expected.flatten())


@pytest.mark.parametrize("non_blocking", [False, True])
@pytest.mark.parametrize("home", HOMES)
def test_a_strided_destination_may_be_read_at_once(link, home, non_blocking):
    host, gpu = link.to_host(VALUES, home), link.to_gpu(VALUES).view(-1, 64)
    warmed(link, lambda: gemscopy.copy_(columns(host.zero_()), gpu, non_blocking))
    assert torch.equal(columns(host), VALUES.view(-1, 64))


@pytest.mark.parametrize("home", HOMES)
def test_a_blocking_upload_has_arrived(link, home):
    host, gpu = link.to_host(VALUES.half(), home), link.to_gpu(-VALUES)
    warmed(link, lambda: gemscopy.copy_(gpu, host))
    assert not link.is_busy()


@pytest.mark.parametrize("is_upload", [True, False])
@pytest.mark.parametrize("home", ["pinned", "registered"])
def test_a_list_of_flat_blocks_waits_only_if_it_blocks(link, home, is_upload):
    lists = [blocks(link.to_gpu(VALUES)), blocks(link.to_host(VALUES, home))][:: 1 if is_upload else -1]
    for non_blocking in (False, True):
        warmed(link, lambda: gemscopy.foreach_copy_(*lists, non_blocking))  # noqa: B023
        was_busy = link.is_busy()
        link.finish()
        assert was_busy == non_blocking


@pytest.mark.parametrize("home", ["pinned", "registered"])
def test_pinned_memory_is_read_in_stream_order(link, home):
    host, first, second = link.to_host(-VALUES, home), link.to_gpu(VALUES), link.to_gpu(-VALUES).view(-1, 64)

    def down_and_up():
        gemscopy.foreach_copy_(blocks(host.zero_()), blocks(first), non_blocking=True)
        gemscopy.copy_(second, columns(host), non_blocking=True)

    warmed(link, down_and_up)
    link.finish()
    assert torch.equal(second.cpu(), columns(VALUES))


def test_a_small_strided_upload_does_not_wait_for_a_busy_stream(link):
    host, gpu = link.to_host(VALUES[:256], "pinned"), link.to_gpu(-VALUES[:256]).view(4, 64)
    others = blocks(link.to_gpu(VALUES)), blocks(link.to_host(VALUES, "pinned"))
    link.finish()
    with on_kernels():
        gemscopy.copy_(gpu, columns(host), non_blocking=True)
    warmed(link, lambda: gemscopy.foreach_copy_(*others, non_blocking=True))
    with activity() as seen:
        gemscopy.copy_(gpu, columns(host), non_blocking=True)
    was_busy = link.is_busy()
    link.finish()
    assert was_busy and seen.fallbacks == {"cross_device": 1}


def test_a_registered_block_lives_until_its_copy_has_ended(link):
    host, gpu = link.to_host(VALUES, "registered"), link.to_gpu(-VALUES)
    storage, other = weakref.ref(host.untyped_storage()), link.to_host(VALUES[:1], "pageable")
    warmed(link, lambda: gemscopy.foreach_copy_(blocks(gpu), blocks(host), non_blocking=True))  # noqa: F821
    del host
    assert storage() is not None and link.is_busy()
    link.finish()
    assert torch.equal(gpu.cpu(), VALUES)
    gemscopy.copy_(gpu[:1], other)
    assert storage() is None


@pytest.mark.gpu
@pytest.mark.parametrize("link", ["cuda"], indirect=True)
@pytest.mark.parametrize("is_list", [True, False])
def test_a_freed_block_of_torchs_is_not_reused_before_its_copy(link, is_list):
    gpu = torch.zeros(COUNT, dtype=torch.float64, device="cuda")
    for _ in range(2):  # the first round loads the kernel
        host = link.to_host(VALUES, "pinned")
        address = host.data_ptr()
        link.finish()
        link.hold()
        with on_kernels():
            gemscopy.foreach_copy_(blocks(gpu), blocks(host), True) if is_list else gemscopy.copy_(gpu, host, True)
        del host
    assert link.is_busy() and torch.zeros(COUNT, pin_memory=True).data_ptr() != address
    assert torch.equal(gpu.cpu(), VALUES.double())


def test_a_chunk_is_not_refilled_before_it_has_travelled(link):
    hosts, gpus = [link.to_host(VALUES + i, "pageable") for i in range(3)], [link.to_gpu(-VALUES) for _ in range(3)]
    warmed(link, lambda: [gemscopy.copy_(gpu, host, True) for gpu, host in zip(gpus, hosts, strict=True)])
    link.finish()
    assert all(torch.equal(gpu.cpu(), VALUES + i) for i, gpu in enumerate(gpus))


def test_held_streams_do_not_share_staging_and_the_ninth_goes_to_aten(link):
    hosts, gpus = [link.to_host(VALUES[:8] + i, "pageable") for i in range(9)], [link.to_gpu(-VALUES) for _ in range(9)]
    workers = [ThreadPoolExecutor(1) for _ in gpus]

    def upload(gpu, host):
        if link.device == "cuda":
            torch.cuda.set_stream(torch.cuda.Stream())
        link.hold()
        gemscopy.copy_(gpu.view(-1, 8), host, non_blocking=True)

    for _ in range(3):  # the early rounds load the kernels and take the staging
        link.finish()
        with activity() as seen:
            for worker, gpu, host in zip(workers, gpus, hosts, strict=True):
                worker.submit(upload, gpu, host).result()
    link.finish()
    assert seen.fallbacks == {"no_staging": 1}
    assert all(torch.equal(gpu.cpu().view(-1, 8), host.expand(800, 8)) for gpu, host in zip(gpus, hosts, strict=True))
