"""Makes one call with the override off and on, and compares all that docs/differences.md promises."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch.utils._pytree import tree_leaves

from .._inspect import Activity, activity
from .._override import override
from .._random_calls import SERVED, Draw, Spec, function_of
from .._random_calls.draw import Arguments
from .._random_calls.host import host_call
from .._random_calls.tensors import FLOATS
from .atens_split import SPLIT_OUT, is_unsafe_to_run, mended
from .atens_sums import in_fixed_order, is_misplaced, is_sum, scratch_bytes, unify_sums
from .outcome import MODES, TENSOR_FACTS, Outcome, attempt, plain
from .races import races_in_aten

HOST = "host"
PAUSE = 2_000_000  # GPU cycles, enough for the call to be issued meanwhile
INTEGER_OF = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}

# Whatever GEMSCOPY_EXCLUDE says.
whole_override = functools.partial(override, exclude=[])


@dataclass(frozen=True)
class Trial:
    name: str  # of the overload
    arguments: Arguments
    draw: Draw  # which makes its buffers
    is_boxed: bool = False
    mode: str = "plain"
    is_behind_slow_work: bool = False
    is_host_copy: bool = False

    @property
    def function(self) -> Callable[..., object]:
        function: Callable[..., object] = function_of(self.name, self.is_boxed)
        return function


@dataclass(frozen=True)
class Comparison:
    is_valid: bool
    difference: str | None
    seen: Activity
    is_judged: bool


class Oracle:
    """aten's CUDA kernels. The tests have another for its CPU kernels."""

    def function_for(self, trial: Trial, seen: Activity) -> Callable[..., object]:
        if trial.name == "embedding_dense_backward.default" and any("_sum_" in kernel for kernel in seen.kernels):
            return in_fixed_order(trial.function)
        return mended(trial.function) if trial.name == SPLIT_OUT and not seen.fallbacks else trial.function

    def can_judge(self, trial: Trial, ours: Outcome, theirs: Outcome, seen: Activity) -> bool:
        """Some of aten's kernels cannot launch a very tall tensor."""
        return theirs.facts["error"] is None or theirs.facts["error"][0] is not torch.AcceleratorError


def random_trial(name: str, draw: Draw, device: str) -> Trial | None:
    """Of an overload, or of a copy over the host link. Nothing if aten might crash on it."""
    if name == HOST:
        drawn = host_call(draw)
        draw.homes |= {spec.buffer: "host" if drawn.home == "pageable" else "pinned" for spec in drawn.on_host}
        name, arguments = drawn.as_call()
        return Trial(name, arguments, draw, is_behind_slow_work=drawn.on_side_stream, is_host_copy=True)
    arguments, is_boxed = SERVED[name](draw), draw.chance(0.2)
    mode = draw.rng.choice(list(MODES)) if draw.chance(0.3) else "plain"
    if name == SPLIT_OUT and device == "cuda" and is_unsafe_to_run(draw, arguments, mode):
        return None
    if device == "cuda" and is_misplaced(name, arguments):
        return None
    return Trial(name, arguments, draw, is_boxed, mode, is_behind_slow_work=draw.chance(0.02))


def _stored_floats(tensor: torch.Tensor) -> torch.Tensor:
    """A view without a conj or neg bit."""
    tensor = tensor.detach()._neg_view() if tensor.is_neg() else tensor.detach()
    return torch.view_as_real(tensor.conj() if tensor.is_conj() else tensor) if tensor.is_complex() else tensor


def _unify_nans(ours: Outcome, theirs: Outcome) -> None:
    with torch.inference_mode():
        for a, b in zip(ours.tensors, theirs.tensors, strict=True):
            is_broadcast = any(size > 1 and stride == 0 for size, stride in zip(a.shape, a.stride(), strict=True))
            if (a.dtype in FLOATS or a.dtype == torch.complex64) and not is_broadcast:
                stored = _stored_floats(a), _stored_floats(b)
                both = stored[0].double().isnan() & stored[1].double().isnan()
                for tensor in stored:
                    tensor.view(INTEGER_OF[tensor.itemsize]).masked_fill_(both, 0)


def _same_memory(ours: Outcome, theirs: Outcome) -> bool:
    for device in {data.device for data in ours.memory}:
        a, b = (torch.cat([data for data in side.memory if data.device == device]) for side in (ours, theirs))
        if not torch.equal(a, b):
            return False
    return True


def _drop_spare_storage(outcome: Outcome) -> None:
    """aten's im2col and col2im resize a tensor like their input, so its storage may be larger than the result."""
    layout, (_, *bits), *rest = outcome.facts["tensors"][-1]
    outcome.facts["tensors"][-1] = (layout, tuple(bits), *rest)
    outcome.memory[-1] = outcome.memory[-1][: outcome.tensors[-1].nbytes]


def _fact_pairs(ours: Outcome, theirs: Outcome) -> Iterator[tuple[str, object, object]]:
    for fact in ("error", "warnings"):
        yield f"the {fact}", ours.facts[fact], theirs.facts[fact]
    yield "the number of tensors", len(ours.tensors), len(theirs.tensors)
    for own, expected in zip(ours.facts["tensors"], theirs.facts["tensors"], strict=True):
        yield from zip((f"a tensor's {fact}" for fact in TENSOR_FACTS), own, expected, strict=True)


def _allowed_bytes(trial: Trial, ours: Outcome) -> int:
    """What we may take beyond aten's GPU memory."""
    if trial.name.startswith("nonzero"):  # its counts. aten's are by the element, and so smaller for wide ones
        return 16 + ours.tensors[0].nbytes // 1600
    return scratch_bytes(trial.name, trial.arguments)


def _difference(trial: Trial, ours: Outcome, theirs: Outcome, seen: Activity) -> str | None:
    has_results = ours.facts["error"] is None is theirs.facts["error"]
    for outcome in (ours, theirs):
        if trial.name in ("im2col.default", "col2im.default") and has_results:
            _drop_spare_storage(outcome)
        if trial.is_host_copy:  # a list may wait once where aten waits for each piece
            outcome.facts["warnings"] = bool(outcome.facts["warnings"])
        # aten waits twice for counts. A call that proves invalid once it has been counted is counted again by aten.
        elif trial.name.startswith("repeat_interleave") or not has_results:
            outcome.facts["warnings"] = list(dict.fromkeys(outcome.facts["warnings"]))
    for fact, own, expected in _fact_pairs(ours, theirs):
        if own != expected:
            return f"for {fact}, the override gives {own}, and aten {expected}"
    if "overlap" in seen.fallbacks or races_in_aten(trial.name, trial.arguments, theirs.tensors):
        return None
    if "dtype" in seen.fallbacks and is_sum(trial.name, trial.arguments):
        return None  # both are aten's, and may add in any order
    if ours.peak_bytes > theirs.peak_bytes + _allowed_bytes(trial, ours):
        return f"the override takes {ours.peak_bytes} bytes of GPU memory, and aten {theirs.peak_bytes}"
    if _same_memory(ours, theirs):
        return None
    if is_sum(trial.name, trial.arguments):
        unify_sums(trial.name, [dtype for dtype, _ in trial.draw.buffers], ours, theirs)
    elif any(spec.is_lazy for spec in tree_leaves(trial.arguments) if isinstance(spec, Spec)):
        _unify_nans(ours, theirs)  # to resolve a conj or neg bit is a cast
    # aten's fused foreach kernel takes narrow floats through float32, even between equal dtypes.
    elif len({tensor.dtype for tensor in ours.tensors}) > 1 or trial.name == "_foreach_copy_.default":
        _unify_nans(ours, theirs)
    return None if _same_memory(ours, theirs) else "the values differ"


@contextlib.contextmanager
def _behind_slow_work() -> Iterator[None]:
    """On a side stream. The buffers are filled after the pause, so a launch on another stream finds other bytes."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        torch.cuda._sleep(PAUSE)
        yield
    side.synchronize()


def compare(trial: Trial, device: str, planning: contextlib.AbstractContextManager[None], oracle: Oracle) -> Comparison:
    """`planning` is in force while the override is."""
    homes = trial.draw.homes
    call = trial.arguments, trial.draw.make_buffers(device), homes, trial.mode, device
    stream = _behind_slow_work() if trial.is_behind_slow_work and device == "cuda" else plain()
    with stream, planning, activity() as seen:
        ours = attempt(trial.function, *call, whole_override)
    theirs = attempt(oracle.function_for(trial, seen), *call, plain)
    if device == "cuda":
        torch.cuda.synchronize()  # for copies to the host, and so that a fault of the GPU is this call's
    is_judged = oracle.can_judge(trial, ours, theirs, seen)
    difference = _difference(trial, ours, theirs, seen) if is_judged else None
    return Comparison(theirs.facts["error"] is None, difference, seen, is_judged)
