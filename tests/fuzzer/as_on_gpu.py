"""Where aten's CPU kernels differ from the CUDA ones, which the interpreted override follows."""

import re

import torch

from support.oracle import storage_bytes

# The CPU may choose another memory format for their results, or resize them once more.
LAID_OUT_OTHERWISE = re.compile(r"roll|im2col|(reflection|replication)_pad|_?upsample_nearest")
# The CPU resizes these results without the dispatcher, or writes them through a wider temporary.
WRITTEN_OTHERWISE = re.compile(r"(index_select|embedding|gather)\.default|(where|scatter)\.(self|src|value)$")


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
    if "upsample" not in name or is_left_to_aten:
        return cpu_result
    return nearest(source, args[1], args[2:], "exact" in name)


def with_alike_indices(index):
    """A GPU's kernel makes indices contiguous unless they all have the same strides, and the result's follow theirs."""

    def call(table, indices, **options):
        given = [one.long() for one in torch.broadcast_tensors(*(one for one in indices if one is not None))]
        are_alike = len({one.squeeze().stride() for one in given}) == 1
        made = iter(one if are_alike else one.contiguous() for one in given)
        return index(table, [None if one is None else next(made) for one in indices], **options)

    return call


def lacks_dtype(outcome):
    return "not implemented for" in str(outcome.facts["error"])


def amend(name, args, ours, theirs):
    """Makes the outcome of a valid call on the CPU that of a GPU, as far as the CPU can tell."""
    our_facts, their_facts, result = ours.facts["tensors"], theirs.facts["tensors"], theirs.tensors[-1]
    if LAID_OUT_OTHERWISE.match(name):
        with torch.inference_mode():
            expected = values(name, args, theirs.tensors[0], result)
            theirs.memory[-1] = storage_bytes(torch.empty_like(ours.tensors[-1]).copy_(expected))
        their_facts[-1] = our_facts[-1]
    if WRITTEN_OTHERWISE.match(name):
        their_facts[-1] = (*their_facts[-1][:2], our_facts[-1][2], *their_facts[-1][3:])
    if name.startswith(("cat.", "_chunk_cat.")) and len({tensor.dtype for tensor in theirs.tensors}) > 1:
        # The CPU may cast by a call of copy_, which bumps the version.
        for i, tensor in enumerate(theirs.tensors):
            if tensor is result:
                their_facts[i] = (*their_facts[i][:2], our_facts[i][2], *their_facts[i][3:])
