"""Copies between the host and a GPU: their values, and which way each takes."""

import pytest
import torch

import gemscopy
from gemscopy._inspect import activity
from gemscopy._random_calls.tensors import INTEGERS, Layout, meta
from gemscopy._testing import planned_as_larger, substituted
from support.backends import falls_back, on_kernels, storage_ranges
from support.links import HOMES, threads
from support.memory import program
from support.tensors import CASTS, assert_same_bits, castable_noise, noise

ENGINE = "gemscopy_copy_engine"
WIDE_UNSIGNED = (torch.uint16, torch.uint32, torch.uint64)
# The host's side. Each ends on the last byte of its storage.
LAYOUTS = {
    "long rows": Layout.of(meta(24, 300)[:, 43:]),
    "rows in planes": Layout.of(meta(3, 9, 200)[:, 2:, 60:]),
    "short rows": Layout.of(meta(200, 30)[:, 11:]),
    "transposed": Layout.of(meta(70, 90).T),
    "channels last": Layout.of(meta(2, 30, 31, 3).permute(0, 3, 1, 2)),
    "steps": Layout.of(meta(3001, 3)[:, 2]),
}


@pytest.fixture(autouse=True)
def _small_copies_count_as_large(link):
    with planned_as_larger(1024), threads(8):
        yield


def check(
    link,
    home,
    is_upload,
    layout,
    gpu_layout=None,
    dtypes=(torch.float16,) * 2,
    non_blocking=False,
    value=None,
    bits=None,
):
    """Compares whole buffers with aten's, and returns what gemscopy did."""
    dst_layout, src_layout = [gpu_layout or Layout.dense(layout.shape), layout][:: 1 if is_upload else -1]
    dst_data, src_data = (
        noise(dst_layout.end, dtypes[0], "cpu"),
        castable_noise(src_layout.end, *dtypes[::-1], link.device),
    )
    if value is not None:
        src_data.fill_(value)
    if bits is not None:
        src_data.view(torch.int32).fill_(bits)
    to_dst, to_src = [link.to_gpu, lambda buffer: link.to_host(buffer, home)][:: 1 if is_upload else -1]
    actual, expected, src = to_dst(dst_data), to_dst(dst_data), to_src(src_data)
    dst_layout.view(expected).copy_(src_layout.view(src), non_blocking)
    with gemscopy.override(), activity() as seen:
        dst_layout.view(actual).copy_(src_layout.view(src), non_blocking)
    link.finish()
    assert_same_bits(actual, expected, any_nan=dtypes[0] != dtypes[1])
    return seen


def is_served(seen):
    return seen.launches > 0 and not seen.fallbacks


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("is_upload", [True, False])
@pytest.mark.parametrize("home", HOMES)
def test_strided_host_memory(link, home, is_upload, name):
    seen = check(link, home, is_upload, LAYOUTS[name])
    assert is_served(seen)
    if name in ("long rows", "rows in planes"):
        assert set(seen.kernels) == {ENGINE}
    elif home != "pageable" and (is_upload or name != "steps"):
        assert ENGINE not in seen.kernels


@pytest.mark.parametrize("non_blocking", [False, True])
@pytest.mark.parametrize("is_upload", [True, False])
@pytest.mark.parametrize("home", ["pageable", "pinned"])
def test_casts_are_atens(link, home, is_upload, non_blocking):
    """On a GPU that is every pair, on NaNs and floats that no integer holds too."""
    for src, dst in CASTS if link.device == "cuda" else CASTS[3::23]:
        seen = check(link, home, is_upload, Layout.dense([9001]), dtypes=(dst, src), non_blocking=non_blocking)
        if src.is_floating_point and dst in WIDE_UNSIGNED and not non_blocking:
            assert set(seen.fallbacks) == {"dtype"}, (src, dst)  # the plain copies that aten then makes may be ours
        else:
            assert is_served(seen), (src, dst)


@pytest.mark.parametrize("is_upload", [True, False])
def test_a_cast_that_depends_on_atens_cpu_loop_goes_to_aten(link, is_upload):
    seen = check(link, "pinned", is_upload, LAYOUTS["transposed"], dtypes=(torch.uint32, torch.float32), value=1e20)
    assert set(seen.fallbacks) == {"dtype"}


@pytest.mark.parametrize(
    ("src", "dst", "non_blocking", "is_on_gpu"),
    [
        (torch.float32, torch.bfloat16, True, False),
        (torch.uint8, torch.float16, False, True),
        (torch.float16, torch.int32, False, False),
        (torch.float32, torch.int8, True, True),
    ],
)
def test_the_narrower_dtype_travels_if_both_sides_cast_alike(link, src, dst, non_blocking, is_on_gpu):
    seen = check(link, "pageable", True, Layout.dense([9001]), dtypes=(dst, src), non_blocking=non_blocking)
    assert is_served(seen) and any("cast" in name for name in seen.kernels) == is_on_gpu
    assert dst in INTEGERS or is_on_gpu == (dst.itemsize > src.itemsize)


@pytest.mark.parametrize("non_blocking", [False, True])
@pytest.mark.parametrize("is_upload", [True, False])
@pytest.mark.parametrize("home", ["pageable", "pinned"])
@pytest.mark.parametrize("dtype", [torch.float64, torch.bool, torch.bfloat16])
def test_only_a_cast_on_the_cpu_flushes_denormals(link, dtype, home, is_upload, non_blocking):
    host_side = Layout.dense([9001])
    assert torch.set_flush_denormal(True)
    try:
        seen = check(link, home, is_upload, host_side, None, (dtype, torch.float32), non_blocking, bits=0x400000)
    finally:
        torch.set_flush_denormal(False)
    assert any("cast" in name for name in seen.kernels) if non_blocking else set(seen.fallbacks) == {"dtype"}


@pytest.mark.parametrize("non_blocking", [False, True])
@pytest.mark.parametrize("is_upload", [True, False])
@pytest.mark.parametrize("home", ["pageable", "pinned"])
def test_float64_becomes_float16_on_atens_side(link, home, is_upload, non_blocking):
    """An Arm CPU rounds this value up, and the GPU down."""
    dtypes, value = (torch.float16, torch.float64), 1 + 2**-11 + 2**-30
    seen = check(link, home, is_upload, Layout.dense([9001]), None, dtypes, non_blocking, value)
    if (torch.float64, torch.float16) in CASTS:
        assert is_served(seen) and any("cast" in name for name in seen.kernels) == non_blocking
    else:
        assert set(seen.fallbacks) == {"dtype"}


@pytest.mark.parametrize("name", [*LAYOUTS, "broadcast"])
@pytest.mark.parametrize("dtypes", [(torch.float16,) * 2, (torch.float32, torch.uint8)], ids=["same", "widened"])
@pytest.mark.parametrize("home", ["pageable", "pinned"])
def test_a_side_stream_takes_no_sm_where_aten_takes_none(link, home, dtypes, name):
    layout = LAYOUTS.get(name) or Layout.of(meta(7, 1, 50).expand(7, 40, 50))
    for is_upload in (True, False) if name in LAYOUTS else (True,):
        with link.on_side_stream():
            seen = check(link, home, is_upload, layout, dtypes=dtypes)
        assert is_served(seen) and seen.ran("copy_engine")


@pytest.mark.parametrize("name", ["short rows", "transposed", "steps"])
@pytest.mark.parametrize("is_upload", [True, False])
@pytest.mark.parametrize("home", ["pageable", "pinned"])
def test_a_side_stream_takes_at_most_one_kernel_where_aten_takes_one(link, home, is_upload, name):
    with link.on_side_stream():
        seen = check(link, home, is_upload, LAYOUTS[name], dtypes=(torch.float32, torch.uint8), non_blocking=True)
    assert is_served(seen) and is_upload <= seen.launches - seen.kernels[ENGINE] <= 1


@pytest.mark.parametrize("is_upload", [True, False])
@pytest.mark.parametrize("planes", [1, 2])
def test_a_list_of_blocks_takes_no_sm_on_a_side_stream(link, is_upload, planes):
    """With two planes, each block has its keys in one and its values in the other."""
    values = torch.arange(planes * 70 * 1024.0)
    with link.on_side_stream(), substituted(thresholds={"host_list.dma_call_bytes": 2**18}):
        host, gpu = link.to_host(values, "pinned").view(planes, 70, -1), link.to_gpu(-values).view(70, planes, -1)
        expected = (host.transpose(0, 1) if is_upload else gpu).cpu().clone()
        with gemscopy.override(), on_kernels() as seen:
            torch._foreach_copy_(*[list(gpu), host.unbind(1)][:: 1 if is_upload else -1], non_blocking=True)
    link.finish()
    assert seen.kernels == {ENGINE: planes + 1}
    assert torch.equal(gpu.cpu(), expected) and torch.equal(host.transpose(0, 1), expected)


@pytest.mark.parametrize("count", [8192, 8193, 20000, 70001])
@pytest.mark.parametrize("is_upload", [True, False])
def test_flat_pageable_memory_goes_in_chunks(link, is_upload, count):
    seen = check(link, "pageable", is_upload, Layout.dense([count]), dtypes=(torch.uint8,) * 2)
    assert is_served(seen) and seen.ran("copy_engine") and 8 <= seen.launches <= 9


@pytest.mark.parametrize("shape", [(1, 1, 1), (7, 1, 1), (1, 1, 50), (7, 1, 50)])
@pytest.mark.parametrize("home", HOMES)
def test_only_the_distinct_elements_of_a_broadcast_travel(link, home, shape):
    layout, gaps = Layout.of(meta(*shape).expand(7, 40, 50)), Layout.of(meta(7, 41, 53)[:, 1:, 3:])
    for gpu_layout in (None, gaps):
        seen = check(link, home, True, layout, gpu_layout)
        assert is_served(seen) and seen.launches <= 4
        assert seen.ran("fill") == (home == "pageable" and shape == (1, 1, 1))


@pytest.mark.parametrize("is_upload", [True, False])
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
@pytest.mark.parametrize("non_blocking", [False, True])
def test_lists_of_pinned_blocks_share_launches(link, is_upload, dtype, non_blocking):
    pool = link.to_host(torch.arange(40 * 33.0).half(), "pinned").view(20, 2, 33)
    cache = link.to_gpu(-torch.arange(20 * 33.0).to(dtype)).view(20, 33)
    expected = [pool[:, 1].clone(), (pool[:, 0] if is_upload else cache).cpu().float().clone()]
    dsts, srcs = [list(cache), list(pool[:, 0])][:: 1 if is_upload else -1]
    with gemscopy.override(), on_kernels() as seen:
        torch._foreach_copy_(dsts, srcs, non_blocking)
    link.finish()
    assert seen.ran("copy_engine" if dtype == torch.float16 else "batch") and seen.launches == 1
    assert torch.equal(pool[:, 1], expected[0]) and torch.equal(torch.stack(dsts).cpu().float(), expected[1])


def test_blocks_with_one_destination_are_written_in_order(link):
    pool, cache = link.to_host(torch.arange(64.0), "pinned").view(8, 8), link.to_gpu(torch.zeros(8))
    with falls_back("too_small"):
        gemscopy.foreach_copy_([cache] * 8, list(pool))
    assert cache.tolist() == pool[-1].tolist()


@pytest.mark.parametrize("is_upload", [True, False])
@pytest.mark.parametrize(
    ("home", "count", "thread_count", "reason"),
    [("pinned", 20000, 8, "cross_device"), ("pageable", 300, 8, "too_small"), ("pageable", 20000, 1, "not_faster")],
)
def test_flat_copies_that_stay_with_aten(link, is_upload, home, count, thread_count, reason):
    with threads(thread_count):
        seen = check(link, home, is_upload, Layout.dense([count]))
    assert seen.fallbacks == {reason: 1} and seen.launches == 0


@pytest.mark.parametrize(
    ("is_turned", "thread_count", "fallbacks"), [(False, 1, {"not_faster": 1}), (False, 2, {}), (True, 1, {})]
)
@pytest.mark.parametrize("is_upload", [True, False])
def test_one_thread_leaves_a_small_tensor_with_gaps_to_aten(link, is_upload, is_turned, thread_count, fallbacks):
    rows = meta(50, 30)[:, 11:]
    with threads(thread_count):
        seen = check(link, "pageable", is_upload, Layout.of(rows.T if is_turned else rows))
    assert seen.fallbacks == fallbacks and (seen.launches == 0) == bool(fallbacks)


def test_a_dense_pinned_side_crosses_in_one_call(link):
    """Straight into the GPU's rows it would take one for each plane."""
    gpu_layout = Layout.of(meta(3, 4, 2200)[:, :2, :2100])
    with substituted(thresholds={"host.long_dma_call_bytes": 2**22}):
        seen = check(link, "pinned", True, Layout.dense(gpu_layout.shape), gpu_layout)
    assert seen.kernels[ENGINE] == 1 and is_served(seen)


@pytest.mark.parametrize(("dst", "is_on_gpu"), [(torch.uint8, False), (torch.int32, True)])
def test_the_cpu_casts_short_runs_only_if_that_saves_most_bytes(link, dst, is_on_gpu):
    seen = check(link, "pageable", True, LAYOUTS["steps"], dtypes=(dst, torch.int64))
    assert is_served(seen) and any("cast" in name for name in seen.kernels) == is_on_gpu


@pytest.mark.parametrize(
    ("choice", "on_link", "on_gpu"),
    [
        ({"exclude": ["host"]}, False, True),
        ({"only": ["host"]}, True, False),
        ({"only": ["copy_", "_foreach_copy_"]}, True, True),
        ({"only": ["host"], "exclude": ["copy_", "_foreach_copy_"]}, False, False),
        ({}, False, True),
    ],
)
def test_host_names_the_copies_over_the_link(link, monkeypatch, choice, on_link, on_gpu):
    monkeypatch.setenv("GEMSCOPY_EXCLUDE", "host")
    host, pinned = (link.to_host(torch.arange(6000.0), home).view(60, 100) for home in ("pageable", "pinned"))
    gpu, other = (link.to_gpu(torch.zeros(6000)).view(60, 100) for _ in range(2))
    with gemscopy.override(**choice):
        with gemscopy.override(only=["flip"]):
            pass
        with activity() as over_link:
            gpu.copy_(host)
            torch._foreach_copy_(list(pinned), list(gpu))
        with activity() as within:
            other.copy_(gpu)
            torch._foreach_copy_(list(gpu), list(other))
        with on_kernels():
            gemscopy.copy_(gpu, host)
    assert (over_link.launches > 0, within.launches) == (on_link, 2 * on_gpu) and not within.fallbacks
    assert over_link.fallbacks == ({"excluded": 2} if on_gpu and not on_link else {})
    assert torch.equal(other.cpu(), host)


def test_the_named_op_and_explain(link):
    host, gpu = (
        link.to_host(torch.arange(6000.0), "pinned").view(60, 100).T,
        link.to_gpu(torch.zeros(6000)).view(100, 60),
    )
    assert "in place" in gemscopy.explain(gpu, host) and "too_small" in gemscopy.explain(gpu[0, :2], host[0, :2])
    with on_kernels():
        gemscopy.copy_(gpu, host)
    assert torch.equal(gpu.cpu(), host)


only_stand_in = pytest.mark.parametrize("link", ["cpu"], indirect=True)


@only_stand_in
@pytest.mark.parametrize("name", ["short rows", "transposed", "channels last", "steps"])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16])
def test_kernels_read_no_host_byte_outside_the_storage(link, name, dtype):
    layout = LAYOUTS[name]
    host, gpu = link.to_host(noise(layout.end, dtype, "cpu"), "pinned"), torch.empty(layout.shape, dtype=dtype)
    program.readable = storage_ranges(host)
    try:
        with on_kernels():
            gemscopy.copy_(gpu, layout.view(host))
        link.finish()
    finally:
        program.readable = None
    assert_same_bits(gpu, layout.view(host))


@only_stand_in
@pytest.mark.parametrize("options", [{"home": "read-only"}, {"home": "pinned", "pinned_bytes": 4096}])
def test_pinned_memory_that_the_gpu_cannot_write_whole_is_left_to_aten(link, options):
    host, gpu = link.to_host(torch.zeros(6000), **options).view(60, 100).T, torch.rand(100, 60)
    with falls_back("cross_device"):
        gemscopy.copy_(host, gpu)
    assert torch.equal(host, gpu)


@only_stand_in
def test_a_pitch_that_the_driver_refuses_goes_to_kernels(link, monkeypatch):
    monkeypatch.setenv("STAND_IN_COPY_ERROR", "1")
    seen = check(link, "pinned", True, LAYOUTS["long rows"])
    assert is_served(seen) and ENGINE not in seen.kernels


@only_stand_in
@pytest.mark.parametrize("is_upload", [True, False])
@pytest.mark.parametrize(("fault", "task"), [("COPY", "copy between the host and the GPU"), ("EVENT", "wait for")])
def test_a_failed_copy_is_an_accelerator_error_and_the_staging_is_given_back(link, monkeypatch, fault, task, is_upload):
    monkeypatch.setenv(f"STAND_IN_{fault}_ERROR", "719")
    for _ in range(10):
        with pytest.raises(torch.AcceleratorError, match=f"cannot {task}"):
            check(link, "pageable", is_upload, LAYOUTS["long rows"])
    monkeypatch.delenv(f"STAND_IN_{fault}_ERROR")
    assert is_served(check(link, "pageable", is_upload, LAYOUTS["long rows"]))


@only_stand_in
@pytest.mark.parametrize("is_upload", [True, False])
@pytest.mark.parametrize(
    ("setting", "value", "reason"),
    [
        ("CAPTURES", 1, "graph_capture"),
        ("STAGING_KIND", 0, "no_staging"),
        ("LOAD_ERROR", 200, "load_failed"),
        (None, None, "no_staging"),
    ],
)
@pytest.mark.filterwarnings("ignore:gemscopy. cannot load")
def test_faults_leave_the_copy_to_aten(link, monkeypatch, is_upload, setting, value, reason):
    monkeypatch.setenv(f"STAND_IN_{setting}", str(value))
    fresh_gpu = 2 if reason == "load_failed" else 1
    with substituted(cpu_as_gpu=fresh_gpu, allocates_pinned=lambda: setting is not None):
        gpu_layout = Layout.of(meta(90, 71)[:, 1:])  # so aten too launches a kernel
        seen = check(link, "pageable", is_upload, LAYOUTS["transposed"], gpu_layout)
    assert seen.fallbacks == {reason: 1} and seen.launches == 0  # not even DMA before the kernel that fails


@only_stand_in
@pytest.mark.parametrize("is_upload", [True, False])
@pytest.mark.parametrize(("attribute", "fresh_gpu"), [("INTEGRATED", 3), ("SHARES_PAGE_TABLES", 4)])
def test_a_gpu_that_reads_pageable_memory_does_flat_copies_itself(link, monkeypatch, is_upload, attribute, fresh_gpu):
    monkeypatch.setenv(f"STAND_IN_{attribute}", "1")
    with substituted(cpu_as_gpu=fresh_gpu):
        flat = check(link, "pageable", is_upload, Layout.dense([20000]))
        assert flat.fallbacks == {"not_faster": 1} and flat.launches == 0
        assert is_served(check(link, "pageable", is_upload, LAYOUTS["long rows"]))


@only_stand_in
@pytest.mark.parametrize("is_upload", [True, False])
def test_a_list_that_the_driver_refuses_as_a_batch_goes_block_by_block(link, monkeypatch, is_upload):
    monkeypatch.setenv("STAND_IN_BATCH_ERROR", "801")
    host, gpu = link.to_host(torch.arange(700.0), "pinned").view(70, 10), -torch.arange(700.0).view(70, 10)
    with on_kernels() as seen:
        gemscopy.foreach_copy_(*[list(gpu), list(host)][:: 1 if is_upload else -1])
    assert seen.kernels == {ENGINE: 70} and torch.equal(host, gpu) and gpu[0, 1] == (1 if is_upload else -1)
