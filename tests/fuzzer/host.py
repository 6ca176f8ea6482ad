"""Random copies and lists between the host and the GPU, by the named ops and under the override, against aten's."""

import contextlib

import torch

import gemscopy
from gemscopy._check.comparison import PAUSE
from gemscopy._check.outcome import watched
from gemscopy._inspect import activity
from gemscopy._random_calls import OverrideDraw
from gemscopy._random_calls.host import host_call
from gemscopy._random_calls.tensors import ODD_DTYPES, OPAQUE
from support.links import bytes_of, link_on, threads
from support.tensors import assert_same_bits, castable_noise, noise

from .planning import varied_planning


def aten_is_asynchronous(host, gpu, non_blocking):
    is_flat = host.dtype == gpu.dtype and host.shape == gpu.shape and _dense_strides(host) == _dense_strides(gpu) != []
    return non_blocking and (is_flat or (host.is_contiguous() and host.numel() >= gpu.numel()))


def _dense_strides(tensor):
    strides = [(dim, stride) for dim, stride in enumerate(tensor.stride()) if tensor.shape[dim] > 1]
    return strides if torch.ops.aten.is_non_overlapping_and_dense(tensor) else []


def attempt(link, call, pairs, buffers, home, is_upload, non_blocking, is_held):
    """The destinations' buffers and what else must agree. The host's memory is used again as soon as aten allows."""
    places = [link.to_gpu, lambda buffer: link.to_host(buffer, home)][:: 1 if is_upload else -1]
    placed = [[place(buffer) for place, buffer in zip(places, pair, strict=True)] for pair in buffers]
    dsts, srcs = ([pair[side].view(own[side]) for pair, own in zip(pairs, placed, strict=True)] for side in (0, 1))
    if is_held:
        link.hold(PAUSE)
    with watched(link.device) as seen:
        call(dsts, srcs, non_blocking)
    versions, results = [dst._version for dst in dsts], [dst for dst, _ in placed]
    for i, sides in enumerate(zip(dsts, srcs, strict=True)):
        host, gpu = sides[:: -1 if is_upload else 1]
        if home == "pageable" or not aten_is_asynchronous(host, gpu, non_blocking):
            memory = bytes_of(placed[i][is_upload]).numpy()
            if is_upload:
                memory.fill(0)
            else:
                results[i] = torch.from_numpy(memory.copy()).view(host.dtype)
    link.finish()
    return results, versions, len(seen.warnings) > 0, seen.peak_bytes


def run_case(seed, device, most_elements, planning=varied_planning):
    draw = OverrideDraw(seed, most_elements)
    drawn, is_named = host_call(draw), draw.chance(0.3)
    is_list, home, is_upload, non_blocking = drawn.is_list, drawn.home, drawn.is_upload, drawn.non_blocking
    pairs = [(dst.layout, src.layout) for dst, src in zip(drawn.dsts, drawn.srcs, strict=True)]
    dtypes = [draw.buffers[side[0].buffer][0] for side in (drawn.dsts, drawn.srcs)]
    if not is_plain(dtypes):
        return run_case(seed + 2**50, device, most_elements, planning)
    torch.manual_seed(seed)
    buffers = [
        [valid_bools(noise(dst.end + 40, dtypes[0], "cpu")), source_noise(src.end, *dtypes[::-1], device)]
        for dst, src in pairs
    ]

    def call_of(module):
        one, many = (
            (gemscopy.copy_, gemscopy.foreach_copy_)
            if module is gemscopy
            else (torch.Tensor.copy_, torch._foreach_copy_)
        )
        return many if is_list else lambda dsts, srcs, non_blocking: one(dsts[0], srcs[0], non_blocking)

    def ours(*arguments):
        with contextlib.nullcontext() if is_named else gemscopy.override():
            call_of(gemscopy if is_named else torch)(*arguments)

    name = f"{'upload' if is_upload else 'download'} {'list' if is_list else 'copy'}, {home}"
    case = pairs, buffers, home, is_upload, non_blocking
    with (
        link_on(device) as link,
        threads(drawn.threads),
        link.on_side_stream() if drawn.on_side_stream else contextlib.nullcontext(),
    ):
        link.finish()
        theirs = attempt(link, call_of(torch), *case, False)
        with planning(draw.rng, [1, 64, 4096, 4096, 4096]), activity() as seen:
            actual = attempt(link, ours, *case, device == "cuda" and draw.chance(0.5))
    fault = difference(actual, theirs, dtypes[0] != dtypes[1])
    details = str((is_named, non_blocking, seen, pairs))[:1200]
    return name, seen.launches > 0, fault and f"seed {seed}: {name}: {fault}\n  {details}"


def is_plain(dtypes):
    return all(dtype not in OPAQUE and (dtype not in ODD_DTYPES or dtypes[0] == dtypes[1]) for dtype in dtypes)


def valid_bools(buffer):
    return bytes_of(buffer) % 2 == 1 if buffer.dtype == torch.bool else buffer


def source_noise(count, src, dst, device):
    return valid_bools(castable_noise(count, src, dst, device).cpu())


def difference(ours, theirs, casts):
    if ours[1:3] != theirs[1:3] or ours[3] > theirs[3]:
        return f"versions, whether it warned, and peak GPU memory are {ours[1:]}, and aten's {theirs[1:]}"
    try:
        for actual, expected in zip(ours[0], theirs[0], strict=True):
            assert_same_bits(actual, expected, any_nan=casts)
    except AssertionError as error:
        return str(error)
