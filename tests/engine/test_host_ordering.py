"""When a copy over the link waits, and what it leaves behind. Each test holds the stream, so a missing guard shows."""

import contextlib
import os
import weakref

import pytest
import torch

import gemscopy
from gemscopy._inspect import activity
from gemscopy._testing import planned_as_larger, substituted
from support.backends import on_kernels
from support.links import HOMES, PAUSE, in_new_process, threads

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
    """A first call may wait for the GPU, which would hide a missing guard."""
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
    with gemscopy.override(), activity() as seen:
        gpu.copy_(columns(host), non_blocking=True)
    was_busy = link.is_busy()
    link.finish()
    assert was_busy and seen.fallbacks == {"would_wait": 1}


@pytest.mark.parametrize("non_blocking", [False, True])
@pytest.mark.parametrize("count", [16, 256, COUNT])
@pytest.mark.parametrize("kind", ["transposed", "cast", "negated", "list"])
def test_a_named_upload_of_any_size_follows_an_earlier_download(link, kind, count, non_blocking):
    host, first = link.to_host(-VALUES, "pinned"), link.to_gpu(VALUES)
    second = link.to_gpu(-VALUES[:count].to(torch.int32 if kind == "cast" else torch.float32)).view(-1, 4)
    source = host[:count].view(4, -1).T
    for is_on_side_stream in (False, True):
        link.finish()
        host.zero_()
        with link.on_side_stream() if is_on_side_stream else contextlib.nullcontext():
            link.hold(PAUSE // 8)
            gemscopy.foreach_copy_(blocks(host), blocks(first), non_blocking=True)
            if kind == "list":
                gemscopy.foreach_copy_(list(second.chunk(4)), list(source.chunk(4)), non_blocking)
            else:
                os.environ.pop("STAND_IN_HOLDS", None)  # its temporaries are not stream-ordered
                gemscopy.copy_(second, source._neg_view() if kind == "negated" else source, non_blocking)
        link.finish()
        assert torch.equal(second.cpu().abs().float(), VALUES[:count].view(4, -1).T)


def test_a_large_pageable_upload_waits_for_the_stream_as_atens_does(link):
    pinned, pageable = link.to_host(-VALUES, "pinned"), link.to_host(VALUES, "pageable")
    first, second = link.to_gpu(VALUES), link.to_gpu(-VALUES)
    link.hold()
    with gemscopy.override(), on_kernels():
        torch._foreach_copy_(blocks(pinned), blocks(first), non_blocking=True)
        second.copy_(pageable, non_blocking=True)
    assert torch.equal(pinned, VALUES)


def test_a_batch_keeps_its_place_among_the_streams_kernels(link):
    host, first, second = link.to_host(-VALUES, "pinned"), link.to_gpu(-VALUES), link.to_gpu(-VALUES)

    def there_and_back():
        gemscopy.fill_(first, 7)
        gemscopy.foreach_copy_(blocks(host.zero_()), blocks(first), non_blocking=True)
        gemscopy.zero_(first)
        gemscopy.foreach_copy_(blocks(second), blocks(host), non_blocking=True)
        gemscopy.copy_(first, second)

    warmed(link, there_and_back)
    link.finish()
    assert (first == 7).all()


@pytest.mark.parametrize("is_list", [True, False])
def test_no_storage_outlives_the_programs_last_use(link, is_list):
    host, gpu = link.to_host(VALUES, "registered"), link.to_gpu(-VALUES.double())
    storage = weakref.ref(host.untyped_storage())
    with on_kernels():
        gemscopy.foreach_copy_(blocks(gpu), blocks(host), True) if is_list else gemscopy.copy_(gpu, host, True)
    link.finish()
    del host
    assert storage() is None and torch.equal(gpu.cpu(), VALUES.double())


@pytest.mark.slow
@pytest.mark.parametrize("is_on_side_stream", [False, True])
def test_a_first_copy_waits_for_no_other_stream(link, is_on_side_stream):
    """None of these takes a kernel in aten, and loading one would wait."""
    source = f"""
        values = torch.arange(2.0**20)
        hosts, gpu = [link.to_host(values, home) for home in HOMES], link.to_gpu(values).view(512, -1)
        held = list(link.to_gpu(values).view(4, -1)), list(hosts[1].view(4, -1))
        own, other = [contextlib.nullcontext, link.on_side_stream][:: {-1 if is_on_side_stream else 1}]
        with other():
            link.hold(10 * PAUSE)
            gemscopy.foreach_copy_(*held, non_blocking=True)
        with own(), gemscopy.override(), on_kernels():
            for host in hosts:
                gpu.copy_(host.view(-1, 512).T)
                gpu.copy_(host[: gpu.shape[1]])
                gpu.copy_(host.view(torch.int32).view_as(gpu))
                host.view(-1, 512).T.copy_(gpu)
            torch._foreach_copy_(list(gpu), list(hosts[1].view_as(gpu)))
        with other():
            assert link.is_busy()
    """
    in_new_process(link.device, source)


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
    with substituted(thresholds={"host.fewest_chunks": 50}):
        warmed(link, lambda: [gemscopy.copy_(gpu, host, True) for gpu, host in zip(gpus, hosts, strict=True)])
    link.finish()
    assert all(torch.equal(gpu.cpu(), VALUES + i) for i, gpu in enumerate(gpus))


@pytest.mark.parametrize("link", ["cpu"], indirect=True)
def test_four_copies_have_staging_at_once_and_the_fifth_goes_to_aten(link):
    host, gpus = link.to_host(VALUES, "pageable"), [link.to_gpu(-VALUES) for _ in range(6)]
    waiting = list(gpus[:5])

    def start_the_next():
        gemscopy.copy_(waiting.pop(), host) if waiting else None
        return True

    with substituted(allocates_pinned=start_the_next):
        with activity() as seen:
            start_the_next()
        with on_kernels():
            gemscopy.copy_(gpus[5], host)
    assert seen.fallbacks == {"no_staging": 1} and all(torch.equal(gpu, VALUES) for gpu in gpus)


@pytest.mark.parametrize("link", ["cpu"], indirect=True)
@pytest.mark.parametrize("home", HOMES)
def test_nothing_that_a_capture_forbids_is_called_unrelaxed(link, monkeypatch, home):
    host, gpu = link.to_host(VALUES, home), link.to_gpu(-VALUES).view(-1, 64)
    monkeypatch.setenv("STAND_IN_OTHER_THREAD_CAPTURES", "1")
    with substituted(allocates_pinned=lambda: not link.driver.stand_in_spoils_capture()), gemscopy.override():
        for stream in (contextlib.nullcontext(), link.on_side_stream()):
            with stream, on_kernels():
                gpu.copy_(columns(host), non_blocking=True)
                gpu[:6].copy_(columns(host)[:6], non_blocking=True)
                columns(host).copy_(gpu, non_blocking=True)
    assert link.driver.stand_in_spoils_capture() and torch.equal(gpu, columns(VALUES))
