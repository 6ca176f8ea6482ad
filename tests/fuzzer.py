"""Random calls of every op, valid and not, compared with aten. Run it with scripts/fuzz.

Each tensor is a view of a buffer of noise, and whole buffers are compared, so the bytes around and between a
destination's elements are guards. aten is the oracle, amended as docs/ops.md says.
"""

import argparse
import contextlib
import math
import multiprocessing
import os
import random
import sys
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

import gemscopy
from support.backends import SCALES, planned_as_larger
from support.tensors import CASTABLE, COMPLEX, Layout

aten = torch.ops.aten
ERRORS = (RuntimeError, IndexError, TypeError, ValueError)
VALUES = [0, 1, -1, 2.5, 100, 300, -1e9, 1e39, 2**53 + 1, math.nan, math.inf, True, 1 + 2j]


@dataclass(frozen=True)
class Spec:
    buffer: int
    layout: Layout


class Draw:
    """The random choices of one case. `buffers` holds each buffer's dtype and length."""

    def __init__(self, seed, most_elements):
        self.rng, self.buffers = random.Random(seed), []
        self.most = self.rng.choice([60, 3000, most_elements])
        self.multiple = self.rng.choice([1, 1, 4, 16])
        self.usual_dtype = self.rng.choice(CASTABLE * 3 + COMPLEX)

    def rarely(self, chance=0.03):
        return self.rng.random() < chance

    def dtype(self, chance_of_another=0.35):
        return self.rng.choice(CASTABLE) if self.rarely(chance_of_another) else self.usual_dtype

    def shape(self):
        rank = self.rng.choice([0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 9])
        weights = [self.rng.uniform(0.15, 1) ** 2 for _ in range(rank)]
        sizes = [round((self.most * self.rng.uniform(0.3, 1)) ** (weight / sum(weights))) for weight in weights]
        sizes = [size // self.multiple * self.multiple if size > self.multiple else size for size in sizes]
        return tuple(0 if self.rarely(0.01) else 1 if self.rarely(0.05) else size for size in sizes)

    def maybe_wrong(self, shape):
        return (*shape[:-1], shape[-1] + 1 if shape else 2) if self.rarely() else shape

    def layout(self, shape, repeats=0.0):
        order = self.rng.sample(range(len(shape)), len(shape)) if self.rarely(0.5) else range(len(shape))
        strides, step, is_padded = [0] * len(shape), 2 if self.rarely(0.08) else 1, self.rarely(0.5)
        for dim in reversed(order):
            strides[dim] = 0 if self.rarely(repeats) else step
            padding = self.multiple * self.rng.randint(0, 3) if is_padded and self.rarely(0.5) else 0
            step = step * max(shape[dim], 1) + padding
        return Layout(tuple(shape), tuple(strides), self.multiple * self.rng.choice([0, 0, self.rng.randint(1, 20)]))

    def tensor(self, shape, dtype, repeats=0.0, beside=None):
        """A view of a new buffer or, now and then, of the one that `beside` is in."""
        layout = self.layout(shape, repeats)
        if beside is not None and self.rarely(0.12):
            dtype, length = self.buffers[beside.buffer]
            self.buffers[beside.buffer] = dtype, max(length, layout.end)
            return Spec(beside.buffer, layout)
        self.buffers.append((dtype, layout.end + self.rng.choice([0, 0, 40])))
        return Spec(len(self.buffers) - 1, layout)

    def source(self, shape=None, dtype=None):
        return self.tensor(self.shape() if shape is None else shape, dtype or self.dtype(), repeats=0.05)

    def destination(self, shape, dtype, beside=None):
        return self.tensor(shape, dtype, repeats=0.005, beside=beside)

    def out(self, shape, beside):
        return self.destination((0,) if self.rarely(0.1) else shape, self.dtype(0.02), beside)

    def dim(self, rank):
        return rank if self.rarely() or rank == 0 else self.rng.randrange(-rank, rank)

    def partition(self, total):
        cuts = sorted(self.rng.randint(0, total) for _ in range(self.rng.choice([0, 1, 2, 3, 8, 120])))
        return [end - start for start, end in zip([0, *cuts], [*cuts, total + self.rarely()], strict=True)]


def draw_pair(draw):
    shape = draw.shape()
    src_shape = tuple(1 if draw.rarely(0.05) else size for size in shape[draw.rarely(0.1) :])
    src = draw.source(draw.maybe_wrong(src_shape))
    return draw.destination(shape, draw.dtype(), beside=src), src


def draw_as_strided(draw, with_out):
    view = draw.layout(draw.shape(), repeats=0.05)
    source = draw.tensor((max(view.end - draw.rarely(), 0),), draw.usual_dtype)
    strides = [
        -1 if draw.rarely(0.005) else draw.rng.randint(0, stride) if draw.rarely(0.1) else stride
        for stride in view.stride
    ]
    arguments = source, list(view.shape), strides, None if draw.rarely(0.2) else view.offset
    return arguments, {"out": draw.out(view.shape, source)} if with_out else {}


def draw_unary(draw, with_out):
    source = draw.source(dtype=draw.usual_dtype)
    return (source,), {"out": draw.out(source.layout.shape, source)} if with_out else {}


def with_size(shape, dim, size):
    return tuple(size if d == dim % len(shape) else old for d, old in enumerate(shape))


def draw_split(draw, with_out):
    source = draw.source(dtype=draw.usual_dtype)
    shape = source.layout.shape or (1,)
    dim = draw.dim(len(shape))
    sizes = draw.partition(shape[dim % len(shape)])
    if not with_out:
        return (source, sizes, dim), {}
    few = len(sizes) < 9  # many outs would nearly always hold a wrong one
    shapes = [with_size(shape, dim, size) for size in sizes]
    outs = [draw.out(piece, source) if few else draw.tensor(piece, draw.usual_dtype) for piece in shapes]
    return (source, sizes, dim), {"out": outs}


def draw_cat(draw, with_out):
    shape = draw.shape() or (5,)
    dim = draw.dim(len(shape))
    sizes = draw.partition(shape[dim % len(shape)])
    shapes = [(0,) if draw.rarely() else with_size(shape, dim, size) for size in sizes]
    shapes[-1] = draw.maybe_wrong(shapes[-1])
    tensors = [draw.source(piece, draw.dtype(0.3 / len(shapes))) for piece in shapes]
    return (tensors, dim), {"out": draw.out(with_size(shape, dim, sum(sizes)), None)} if with_out else {}


def draw_stack(draw):
    shape = draw.shape()
    tensors = [draw.source(draw.maybe_wrong(shape), draw.dtype(0.1)) for _ in range(draw.rng.randint(1, 4))]
    return (tensors, draw.dim(len(shape) + 1)), {}


def draw_foreach(draw):
    pairs = [draw_pair(draw) for _ in range(draw.rng.randint(1, 5))]
    if draw.rarely(0.2):  # a chain, which must run in order
        pairs.append((draw.destination(pairs[0][0].layout.shape, draw.dtype()), pairs[0][0]))
    return tuple(map(list, zip(*pairs, strict=True))), {}


def draw_fill(draw, values):
    return (draw.source(), *([draw.rng.choice(values)] if values else [])), {}


FORMATS = [None, None, torch.contiguous_format, torch.channels_last]
DRAWS = {
    "copy_.default": lambda draw: (draw_pair(draw), {}),
    "copy_.Tensor": lambda draw: (draw_pair(draw), {}),
    "copy.default": lambda draw: (draw_pair(draw), {}),
    "copy_.int": lambda draw: draw_fill(draw, [0, 7, -1, 300, 2**40]),
    "copy_.float": lambda draw: draw_fill(draw, [0.1, -0.0, 7e4, math.nan]),
    "zero_.default": lambda draw: draw_fill(draw, None),
    "fill_.Scalar": lambda draw: draw_fill(draw, VALUES),
    "fill.Scalar": lambda draw: draw_fill(draw, VALUES),
    "clone.default": lambda draw: ((draw.source(),), {"memory_format": draw.rng.choice(FORMATS)}),
    "stack.default": draw_stack,
    "_foreach_copy_.default": draw_foreach,
    **{
        f"{name}.{overload}": lambda draw, make=make, overload=overload: make(draw, overload == "out")
        for name, make in (
            ("as_strided_copy", draw_as_strided),
            ("lift_fresh_copy", draw_unary),
            ("zero", draw_unary),
            ("split_with_sizes_copy", draw_split),
            ("cat", draw_cat),
        )
        for overload in ("default", "out")
    },
}
NAMES = [*DRAWS, *["copy_.default"] * 8]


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


def overload_of(namespace, name):
    op, overload = name.split(".")
    return getattr(getattr(namespace, op), overload)


def fill_buffer(dtype, length, generator, device):
    # The CPU's casts from floats that an integer cannot hold are no oracle, and aten alters odd bool bytes.
    if dtype == torch.bool or length == 0 or (device == "cpu" and (dtype.is_floating_point or dtype.is_complex)):
        return torch.randint(2 if dtype == torch.bool else 100, (length,), generator=generator, device=device).to(dtype)
    return torch.randint(256, (length * dtype.itemsize,), dtype=torch.uint8, generator=generator, device=device).view(
        dtype
    )


def attempt(op, buffers, arguments):
    """Runs the op on clones of the buffers. Returns its error type, if any, and every tensor that it could change."""
    buffers = [buffer.clone() for buffer in buffers]
    args, kwargs = tree_map_only(Spec, lambda spec: spec.layout.view(buffers[spec.buffer]), arguments)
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
    arguments = DRAWS[name](draw)
    generator = torch.Generator(device).manual_seed(seed)
    buffers = [fill_buffer(dtype, length, generator, device) for dtype, length in draw.buffers]
    with planned_as_larger(draw.rng.choice(SCALES)):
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


def run_seeds(seeds, device, most_elements):
    if device == "cpu":
        from support.interpreter import interpreted
    counts, faults = Counter(), []
    with interpreted() if device == "cpu" else contextlib.nullcontext(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for seed in seeds:
            try:
                name, is_valid, fault = run_case(seed, device, most_elements)
            except torch.AcceleratorError:  # each case ends by reading from the GPU, so the fault is this one's
                faults.append(f"seed {seed}: a kernel faulted on the GPU, which ended this worker")
                break
            counts[name, is_valid] += 1
            faults += [fault] if fault else []
    return counts, faults, gemscopy.stats()


def main():
    parser = argparse.ArgumentParser(prog="scripts/fuzz", description=__doc__.splitlines()[0])
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument(
        "--seed", type=int, default=random.randrange(2**40), help="the first case's seed; the rest follow it"
    )
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument(
        "--interpreter", action="store_true", help="run the kernels on the CPU, slowly, in place of a GPU"
    )
    options = parser.parse_args()
    if min(options.cases, options.workers) < 1:
        parser.error(f"--cases and --workers must be at least 1, but are {options.cases} and {options.workers}")
    if not options.interpreter and not torch.cuda.is_available():
        parser.error("torch finds no CUDA GPU; pass --interpreter to run without one")
    device, most_elements = ("cpu", 60_000) if options.interpreter else ("cuda", 400_000)
    os.environ["TORCH_CPP_LOG_LEVEL"] = "ERROR"  # every resize of an out would print a warning
    seeds = range(options.seed, options.seed + options.cases)
    print(f"{options.cases} cases from seed {options.seed} on {device}", flush=True)
    with ProcessPoolExecutor(options.workers, multiprocessing.get_context("spawn")) as pool:
        shares = [
            pool.submit(run_seeds, seeds[i :: options.workers], device, most_elements) for i in range(options.workers)
        ]
        counts, faults, stats = zip(*(share.result() for share in shares), strict=True)
    counts, faults = sum(counts, Counter()), [fault for share in faults for fault in share]
    kernels, fallbacks = (sum((Counter(one[key]) for one in stats), Counter()) for key in ("kernels", "fallbacks"))
    invalid = sum(count for (_, is_valid), count in counts.items() if not is_valid)
    print(
        *faults[:20],
        f"{len(faults)} mismatches in {counts.total()} cases, of which {invalid} were invalid calls",
        sep="\n",
    )
    print(f"{kernels.total()} launches of {len(kernels)} variants; fallbacks: {dict(fallbacks)}")
    if faults:
        print("repeat one with: scripts/fuzz --cases 1 --seed SEED" + " --interpreter" * options.interpreter)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
