"""Makes one torch call with the override off and on, and compares all that docs/override.md promises."""

import contextlib
import functools
import itertools
import math
import warnings
from dataclasses import dataclass

import numpy as np
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

import gemscopy
from gemscopy._random_calls import SERVED, OverrideDraw, Spec, function_of, indexing
from gemscopy._random_calls.tensors import FLOATS
from support.backends import activity
from support.oracle import storage_bytes
from support.tensors import foreign

from . import as_on_gpu
from .atens_split import is_unsafe_to_run, mended
from .planning import varied_planning

SPLIT_OUT = "split_with_sizes_copy.out"
NAMES = [*SERVED, "copy_.default", "copy_.default", "_foreach_copy_.default", SPLIT_OUT]
PAUSE = 2_000_000  # GPU cycles, enough for the call to be issued meanwhile
INTEGER_OF = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}

# What the tensors are made under, what the call is made under, and whether floats require a gradient.
plain = contextlib.nullcontext
MODES = {
    "plain": (plain, plain, False),
    "grad": (plain, plain, True),
    "no_grad": (plain, torch.no_grad, True),
    "inference": (torch.inference_mode, torch.inference_mode, False),
    "inference call": (plain, torch.inference_mode, False),
    "inference tensors": (torch.inference_mode, plain, False),
    "below autograd": (plain, torch._C._AutoDispatchBelowAutograd, False),
}


@dataclass
class Outcome:
    facts: dict  # must be equal
    tensors: list
    memory: list  # byte tensors that hold all that the call could write
    peak_bytes: int


def copy_of(buffer, home):
    if buffer.numel() == 0:
        return torch.empty(0, dtype=buffer.dtype, device="cpu" if home == "host" else buffer.device)
    data = buffer.view(torch.uint8).to("cpu" if home == "host" else buffer.device, copy=True)
    return (foreign(data) if home == "foreign" else data).view(buffer.dtype)


def describe(tensor, arguments):
    return (
        (tensor.dtype, tensor.device, tensor.shape, tensor.stride(), tensor.storage_offset()),
        (tensor.untyped_storage().nbytes(), tensor.is_conj(), tensor.is_neg()),
        None if tensor.is_inference() else tensor._version,
        (tensor.requires_grad, next((i for i, other in enumerate(arguments) if other is tensor), None)),
    )


def requested_bytes():
    return torch._C._cuda_memoryStats(torch.cuda.current_device())["requested_bytes"]["all"]


@contextlib.contextmanager
def watched(device):
    """Collects warnings, among them one for each wait for the GPU, and the peak of GPU memory."""
    seen = {"peak": 0}
    with warnings.catch_warnings(record=True) as caught:
        if device == "cuda":
            torch.cuda.set_sync_debug_mode("warn")
            torch._C._cuda_resetPeakMemoryStats(torch.cuda.current_device())
            before = requested_bytes()["current"]
        warnings.simplefilter("always")
        warnings.filterwarnings("ignore", ".* support is experimental")  # from each allocation, temporaries included
        torch.set_warn_always(True)
        try:
            yield seen
        finally:
            torch.set_warn_always(False)
            seen["warnings"] = [(warning.category, str(warning.message)) for warning in caught]
            if device == "cuda":
                seen["peak"] = requested_bytes()["peak"] - before
                torch.cuda.set_sync_debug_mode("default")


def attempt(function, arguments, buffers, homes, mode, device, switch):
    making, calling, requires_grad = MODES[mode]

    def tensor_of(spec):
        view = spec.view(buffers)
        return (
            view.detach().requires_grad_() if requires_grad and view.dtype in (torch.float32, torch.bfloat16) else view
        )

    with making():
        buffers = [copy_of(buffer, homes.get(i)) for i, buffer in enumerate(buffers)]
        args, kwargs = tree_map_only(Spec, tensor_of, arguments)
    error = results = None
    with calling(), switch(), watched(device) as seen:
        try:
            results = function(*args, **kwargs)
        except (RuntimeError, IndexError, TypeError, ValueError) as raised:
            error = type(raised), str(raised)
    given, made = ([t for t in tree_leaves(tree) if isinstance(t, torch.Tensor)] for tree in ((args, kwargs), results))
    facts = {"error": error, "warnings": seen["warnings"], "tensors": [describe(t, given) for t in given + made]}
    memory = [storage_bytes(tensor) for tensor in buffers + made]
    if error:  # aten may have grown a storage and not written it
        memory = [data[: buffer.nbytes] for data, buffer in zip(memory, buffers, strict=True)]
    return Outcome(facts, given + made, memory, seen["peak"])


def places(layout):
    steps = [np.arange(size) * stride for size, stride in zip(layout.shape, layout.stride, strict=True)]
    return functools.reduce(np.add.outer, steps, np.array(layout.offset)).ravel()


def races_in_aten(name, arguments, tensors_after):
    """Whether the call writes an element that it reads or writes elsewhere, found by listing them all."""
    args, kwargs = arguments
    written = tree_leaves(kwargs.get("out", args[0] if name.split(".")[0].endswith("_") else []))
    read = [spec for spec in tree_leaves(args[0 if "out" in kwargs else 1 :]) if isinstance(spec, Spec)]
    specs = [spec for spec in tree_leaves(arguments) if isinstance(spec, Spec)]
    resized = [spec for spec, after in zip(specs, tensors_after, strict=False) if after.shape != spec.layout.shape]
    if name in indexing.SERVED and any(
        len(set(places(dst.layout))) < math.prod(dst.layout.shape) for dst in written if 0 in dst.layout.stride
    ):
        return True
    for (i, dst), (j, other) in itertools.product(enumerate(written), enumerate(read + written)):
        is_own_source = i == j and name != SPLIT_OUT and dst.layout.stride == other.layout.stride
        is_in_place = is_own_source and dst.layout.offset == other.layout.offset and "out" in kwargs
        if dst.buffer != other.buffer or j == len(read) + i or (is_own_source and dst.layout == other.layout):
            continue
        may_move = dst in resized or ("out" in kwargs and math.prod(dst.layout.shape) == 0)
        if may_move or (not is_in_place and np.isin(places(dst.layout), places(other.layout)).any()):
            return True
    return False


def unify_nans(ours, theirs):
    with torch.inference_mode():
        for a, b in zip(ours.tensors, theirs.tensors, strict=True):
            is_broadcast = any(size > 1 and stride == 0 for size, stride in zip(a.shape, a.stride(), strict=True))
            if a.dtype in FLOATS and not a.is_neg() and not is_broadcast:
                both = a.double().isnan() & b.double().isnan()
                for tensor in (a, b):
                    tensor.detach().view(INTEGER_OF[a.itemsize]).masked_fill_(both, 0)


def same_memory(ours, theirs):
    for device in {data.device for data in ours.memory}:
        a, b = (torch.cat([data for data in side.memory if data.device == device]) for side in (ours, theirs))
        if not torch.equal(a, b):
            return False
    return True


def drop_spare_storage(outcome):
    """aten's im2col resizes a tensor like its input, so its storage may be larger than the result."""
    layout, (_, *bits), *rest = outcome.facts["tensors"][-1]
    outcome.facts["tensors"][-1] = (layout, tuple(bits), *rest)
    outcome.memory[-1] = outcome.memory[-1][: outcome.tensors[-1].nbytes]


def difference(name, arguments, ours, theirs, seen, device):
    is_served = seen.launches > 0
    is_served_on_cpu = is_served and device == "cpu" and (not seen.fallbacks or name in indexing.SERVED)
    if is_served and device == "cpu" and as_on_gpu.lacks_dtype(theirs):
        return None
    if is_served_on_cpu and ours.facts["error"] is None is theirs.facts["error"]:
        as_on_gpu.amend(name, arguments[0], theirs)
        as_on_gpu.leave_versions_to_gpu(name, ours, theirs)
    if name == "im2col.default" and ours.facts["error"] is None is theirs.facts["error"]:
        drop_spare_storage(ours)
        drop_spare_storage(theirs)
    for fact, expected in theirs.facts.items():
        if ours.facts[fact] != expected:
            pairs = (
                zip(ours.facts[fact], expected, strict=True) if fact == "tensors" else [(ours.facts[fact], expected)]
            )
            return "the override gives {}, and aten {}".format(*next(pair for pair in pairs if pair[0] != pair[1]))
    if "overlap" in seen.fallbacks or races_in_aten(name, arguments, theirs.tensors):
        return None
    if ours.peak_bytes > theirs.peak_bytes:
        return f"the override takes {ours.peak_bytes} bytes of GPU memory, and aten {theirs.peak_bytes}"
    if same_memory(ours, theirs):
        return None
    # aten's fused foreach kernel takes narrow floats through float32, even between equal dtypes.
    if len({tensor.dtype for tensor in ours.tensors}) > 1 or name == "_foreach_copy_.default":
        unify_nans(ours, theirs)
    return None if same_memory(ours, theirs) else "values differ"


@contextlib.contextmanager
def behind_slow_work():
    """On a side stream. The buffers are filled after the pause, so a launch on another stream finds other bytes."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        torch.cuda._sleep(PAUSE)
        yield
    side.synchronize()


def draw_call(seed, most_elements):
    draw = OverrideDraw(seed, most_elements)
    name = draw.rng.choice(NAMES)
    return draw, name, SERVED[name](draw)


def run_case(seed, device, most_elements, planning=varied_planning):
    """Returns the op's name, whether the call was valid, and what went wrong if anything did."""
    draw, name, arguments = draw_call(seed, most_elements)
    function = function_of(name, is_boxed=draw.chance(0.2))
    mode = draw.rng.choice(list(MODES)) if draw.chance(0.3) else "plain"
    is_gpu_split = name == SPLIT_OUT and device == "cuda"
    if is_gpu_split and is_unsafe_to_run(draw, arguments, mode):
        return run_case(seed + 2**50, device, most_elements, planning)
    buffers = draw.make_buffers(device)
    call = arguments, buffers, draw.homes, mode, device
    stream = behind_slow_work() if draw.chance(0.02) and device == "cuda" else plain()
    with stream, planning(draw.rng), activity() as seen:
        ours = attempt(function, *call, gemscopy.override)
    if is_gpu_split and not seen.fallbacks:
        function = mended(function)
    elif name.startswith("index.") and device == "cpu" and seen.launches and not seen.fallbacks:
        function = as_on_gpu.with_alike_indices(function)
    theirs = attempt(function, *call, plain)
    if "host" in draw.homes.values() and device == "cuda":
        torch.cuda.synchronize()
    fault = difference(name, arguments, ours, theirs, seen, device)
    details = str((mode, dict(seen.fallbacks), arguments, draw.buffers, draw.homes))[:1200]
    return name, theirs.facts["error"] is None, fault and f"seed {seed}: {name}: {fault}\n  {details}"
