"""The named ops against aten's, amended as docs/differences.md says."""

import math

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from gemscopy._random_calls import NAMED, Draw, Spec, overload_of

from .planning import varied_planning

aten = torch.ops.aten
ERRORS = (RuntimeError, IndexError, TypeError, ValueError)
NAMES = [*NAMED, *["copy_.default"] * 8]


def copy_through_a_temporary(dst, src):
    if dst.is_set_to(src):  # nothing to do, even where the view overlaps itself
        return dst.copy_(src)
    values = src.clone()
    dst.copy_(src)  # for its refusals
    return dst.copy_(values)


def split_into(source, sizes, dim, out):
    for piece, target in zip(source.split_with_sizes(sizes, dim), out, strict=True):
        if target.dtype != piece.dtype:
            raise RuntimeError("out has the wrong dtype")
        copy_through_a_temporary(target if target.shape == piece.shape else target.resize_(piece.shape), piece)


def copy_in_order(dsts, srcs):
    for dst, src in zip(dsts, srcs, strict=True):
        copy_through_a_temporary(dst, src)


AMENDED = {
    "copy_.default": copy_through_a_temporary,
    "copy_.Tensor": copy_through_a_temporary,
    "split_with_sizes_copy.out": split_into,
    "_foreach_copy_.default": copy_in_order,
}


def attempt(op, buffers, arguments):
    """Runs the op on clones of the buffers. Returns its error type, if any, and every tensor that it could change."""
    buffers = [buffer.clone() for buffer in buffers]
    args, kwargs = tree_map_only(Spec, lambda spec: spec.view(buffers), arguments)
    try:
        results = op(*args, **kwargs)
    except torch.AcceleratorError:
        raise
    except ERRORS as error:
        return type(error), buffers
    return None, [*buffers, *(leaf for leaf in tree_leaves((results, kwargs)) if isinstance(leaf, torch.Tensor))]


def bits(tensors):
    flat = [
        torch.empty(t.numel(), dtype=t.dtype, device=t.device).view(t.shape).copy_(t).view(-1)
        for t in tensors
        if t.numel()
    ]
    return torch.cat([t.view(torch.uint8) for t in flat]) if flat else torch.empty(0)


def with_one_nan(tensor):
    real = torch.view_as_real(tensor) if tensor.is_complex() else tensor
    return torch.where(real.double().isnan(), math.nan, real.double()) if real.is_floating_point() else tensor


def same(ours, theirs, casts):
    geometries = ([(t.dtype, t.shape, t.stride() if t.numel() else None) for t in side] for side in (ours, theirs))
    if next(geometries) != next(geometries):
        return False
    return torch.equal(bits(ours), bits(theirs)) or (
        casts and torch.equal(bits(map(with_one_nan, ours)), bits(map(with_one_nan, theirs)))
    )


def run_case(seed, device, most_elements):
    """Returns the op's name, whether the call was valid, and what went wrong if anything did."""
    draw = Draw(seed, most_elements)
    name = draw.rng.choice(NAMES)
    arguments = NAMED[name](draw)
    buffers = draw.make_buffers(device)
    with varied_planning(draw.rng):
        error, ours = attempt(overload_of(torch.ops.gemscopy, name), buffers, arguments)
    expected_error, theirs = attempt(AMENDED.get(name) or overload_of(aten, name), buffers, arguments)
    casts = len({dtype for dtype, _ in draw.buffers}) > 1
    if error is not expected_error:
        fault = f"gemscopy raised {error}, and aten {expected_error}"
    elif error is not None:
        fault = None if same(ours, buffers, False) else "a call that raised changed its arguments"
    else:
        fault = None if same(ours, theirs, casts) else "values or strides differ"
    return name, error is None, fault and f"seed {seed}: {name}: {fault}\n  {str((arguments, draw.buffers))[:900]}"
