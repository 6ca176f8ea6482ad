"""Where aten's CPU kernels differ from the CUDA ones, which the interpreted override follows."""

import re

import torch
from torch._prims_common import suggest_memory_format
from torch.utils._pytree import tree_map_only

from gemscopy._check.atens_sums import is_sum
from gemscopy._check.comparison import Oracle
from gemscopy._check.outcome import storage_bytes
from gemscopy._random_calls import indexing, sums
from support.atens_sums import reference_for

# The CPU may choose another memory format for their results, or resize them once more.
LAID_OUT_OTHERWISE = re.compile(r"roll|im2col|col2im|(reflection|replication)_pad|_?upsample_nearest")
# The CPU resizes these results without the dispatcher, or writes them through a wider temporary.
WRITTEN_OTHERWISE = re.compile(
    r"(index_select|embedding|gather)\.default|(where|scatter)\.(self|src|value)$|.*(_add|_backward)\.default"
    r"|(nonzero|masked_select|take|repeat_interleave|_jagged|_padded).*\.(default|(self_)?Tensor)"
)
# The sort that compares all indices with all takes the interpreter a minute for a few thousand.
QUICK_TO_INTERPRET = {f"{job}.most_compared_indices": 100 for job in ("atomic_sum", "ordered_sum")}
QUICK_TO_INTERPRET["compact.most_idle_programs"] = 4  # each takes it as long as a full one


def nearest(source, sizes, factors, is_exact):
    """The CPU has shortcuts for sizes that stay or double, which ignore the factor."""
    for dim, (size, factor) in enumerate(zip(sizes, factors, strict=True), 2):
        had = source.shape[dim]
        if len(sizes) != 2 or size != had:
            scale = torch.tensor(1 / factor) if factor and factor > 0 else torch.tensor(float(had)) / size
            places = ((torch.arange(size) + 0.5 * is_exact) * scale).long().clamp(max=had - 1)
            source = source.index_select(dim, places.to(source.device))
    return source


def values(name, args, source, cpu_result):
    is_left_to_aten = "2d" in name and source.shape == cpu_result.shape
    if "upsample" not in name or "backward" in name or is_left_to_aten:
        return cpu_result
    return nearest(source, args[1], args[2:] or [None] * len(args[1]), "exact" in name)


def with_alike_indices(index):
    """A GPU's kernel makes indices contiguous unless they all have the same strides, and the result's follow theirs."""

    def call(table, indices, **options):
        is_mask = [one is not None and one.dtype == torch.bool for one in indices]
        parts = (one.nonzero().T.contiguous() if mask else [one] for one, mask in zip(indices, is_mask, strict=True))
        indices = [one for part in parts for one in part]
        given = [one.long() for one in torch.broadcast_tensors(*(one for one in indices if one is not None))]
        are_alike = len({one.squeeze().stride() for one in given}) == 1
        made = iter(one if are_alike else one.contiguous() for one in given)
        return index(table, [None if one is None else next(made) for one in indices], **options)

    return call


def with_sums_of_a_gpu(function, reference):
    def call(*arguments, **options):
        plain = tree_map_only(torch.Tensor, lambda tensor: tensor.detach().clone(), arguments)
        result = function(*arguments, **options)
        expected = reference(*plain, **{key: value for key, value in options.items() if key == "alpha"})
        storage_bytes(result).view(result.dtype).as_strided(
            result.shape, result.stride(), result.storage_offset()
        ).copy_(-expected if result.is_neg() else expected)
        return result

    return call


def lacks_dtype(outcome):
    return "not implemented for" in str(outcome.facts["error"])


def empty_as_on_gpu(name, source, cpu_result):
    """aten's CUDA source makes these contiguous, but for upsampling, which keeps the format that its input suggests."""
    keeps_format = "upsample" in name and "3d_backward" not in name
    form = suggest_memory_format(source) if keeps_format else torch.contiguous_format
    return torch.empty(cpu_result.shape, dtype=cpu_result.dtype, memory_format=form)


def amend(name, args, theirs):
    """Gives the result of a valid call on the CPU the values and strides that a GPU's has."""
    if LAID_OUT_OTHERWISE.match(name) and name.endswith(".default"):
        source, result = theirs.tensors[0], theirs.tensors[-1]
        with torch.inference_mode():
            expected = empty_as_on_gpu(name, source, result).copy_(values(name, args, source, result))
            theirs.memory[-1] = storage_bytes(expected)
        (dtype, device, shape, *_), (_, *bits), *rest = theirs.facts["tensors"][-1]
        theirs.facts["tensors"][-1] = (dtype, device, shape, expected.stride(), 0), (expected.nbytes, *bits), *rest


def amend_out(name, args, theirs):
    source, out = theirs.tensors[0], theirs.tensors[-1]
    if "upsample" in name and name.endswith(".out"):
        with torch.inference_mode():
            expected = values(name, args, source, out)
            storage_bytes(out).view(out.dtype).as_strided(out.shape, out.stride(), out.storage_offset()).copy_(expected)
    for place, ((*layout, stride, offset), *rest) in enumerate(theirs.facts["tensors"]):
        if name.startswith("nonzero") and theirs.tensors[place] is out and stride == (1, 0):
            theirs.facts["tensors"][place] = (*layout, (1, 1), offset), *rest


def leave_versions_to_gpu(name, ours, theirs):
    """The CPU says nothing of these results' versions, so only a run on a GPU compares them."""
    # The CPU may cast by a call of copy_, which bumps the version.
    casts = name.startswith(("cat.", "_chunk_cat.")) and len({tensor.dtype for tensor in theirs.tensors}) > 1
    if casts or LAID_OUT_OTHERWISE.match(name) or WRITTEN_OTHERWISE.match(name):
        for outcome in (ours, theirs):
            for i, (tensor, facts) in enumerate(zip(outcome.tensors, outcome.facts["tensors"], strict=True)):
                if tensor is outcome.tensors[-1]:
                    outcome.facts["tensors"][i] = (*facts[:2], None, *facts[3:])


class CpuOracle(Oracle):
    def function_for(self, trial, seen):
        reference = reference_for(trial.name.partition(".")[0])
        if reference and is_sum(trial.name, trial.arguments) and any("_sum_" in kernel for kernel in seen.kernels):
            return with_sums_of_a_gpu(trial.function, reference)
        is_served_index = trial.name.startswith("index.") and seen.launches and not seen.fallbacks
        return with_alike_indices(trial.function) if is_served_index else trial.function

    def can_judge(self, trial, ours, theirs, seen):
        if seen.launches and lacks_dtype(theirs):
            return False
        if theirs.facts["error"] and any("_sum_" in kernel for kernel in seen.kernels):
            return False  # raised after the CPU has written its own sums
        if seen.launches and theirs.facts["error"] and re.search("jagged|upsample", trial.name):
            return False  # the CPU takes only int64 offsets, or has raised after writing its own pixels
        if trial.name == "nonzero.out" and seen.launches:
            theirs.facts["warnings"] = []  # only the CPU warns that it resizes
        is_out = trial.name.endswith((".grad_input", "nonzero.out")) or (
            trial.name.endswith(".out") and LAID_OUT_OTHERWISE.match(trial.name)
        )
        if is_out and ours.tensors[-1].stride() != theirs.tensors[-1].stride():
            return False  # a result that was empty
        is_served = seen.launches and (not seen.fallbacks or trial.name in indexing.SERVED | sums.INDEXED)
        if is_served and ours.facts["error"] is None is theirs.facts["error"]:
            amend(trial.name, trial.arguments[0], theirs)
            amend_out(trial.name, trial.arguments[0], theirs)
            leave_versions_to_gpu(trial.name, ours, theirs)
        return True
