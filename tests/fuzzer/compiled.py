"""Random functions of the named ops, compiled by Inductor, against the same in eager mode, on random bit patterns."""

import random

import torch

import gemscopy
from support.tensors import assert_same_bits, noise

SHAPE = (16, 128)
INTEGER_OF = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
DTYPES = [torch.float32, torch.float64, torch.float16, torch.bfloat16, torch.bool]
CONSTANTS = [-0.0, 0.0, float("nan"), float("-inf"), 1e-40, -1e-60, 5e-324, 6e-8, 0.1]


def bits_of(x):
    return x.view(INTEGER_OF[x.itemsize])


def computed(tame):
    return ~tame if tame.dtype == torch.bool else tame * 3


def written(x, tame, constant):
    out = torch.empty_like(tame)
    gemscopy.copy_(out, x)
    return out


def written_in_part(x, tame, constant):
    out = computed(tame)
    gemscopy.copy_(out[3, 1:], x[0, 1:])
    gemscopy.copy_(out[5:, :64], x[5:, 64:])
    return out


def filled_in_part(x, tame, constant):
    out = gemscopy.clone(x)
    gemscopy.fill_(out[:, 64:], constant)
    return out


# `raw` has any bits, and `ints` too. `tame` holds plain numbers, on which Inductor's arithmetic is aten's.
SOURCES = {
    "input": lambda raw, ints, tame: raw,
    "transposed": lambda raw, ints, tame: raw.view(SHAPE[::-1]).T,
    "integers as floats": lambda raw, ints, tame: raw if raw.dtype == torch.bool else (ints - 1).view(raw.dtype),
    "computed": lambda raw, ints, tame: computed(tame),
}
MOVES = {
    "clone": lambda x, tame, constant: gemscopy.clone(x),
    "lift_fresh_copy": lambda x, tame, constant: gemscopy.lift_fresh_copy(x),
    "copy": lambda x, tame, constant: torch.ops.gemscopy.copy(computed(tame), x),
    "copy_": written,
    "copy_ into a view": written_in_part,
    "fill_ of a view": filled_in_part,
    "cat": lambda x, tame, constant: gemscopy.cat([x[:5], computed(tame)[5:]]),
    "stack": lambda x, tame, constant: gemscopy.stack([computed(tame)[:8], x[8:]], 1).view(SHAPE),
    "split": lambda x, tame, constant: gemscopy.cat(gemscopy.split_with_sizes_copy(x, [28, 100], 1)[::-1], 1),
    "fill": lambda x, tame, constant: gemscopy.cat([x[:5], torch.ops.gemscopy.fill(tame, constant)[5:]]),
}
# Those of arithmetic promise nothing of a NaN's bits.
USES = {
    "returned": lambda y: [y],
    "as integers": lambda y: [y if y.dtype == torch.bool else bits_of(y) ^ 1],  # Inductor cannot view bools
    "arithmetic": lambda y: [computed(y)],
    "both": lambda y: [y, computed(y)],
}


def random_bits(dtype, device):
    """An eighth of them are NaNs or infinities, and as many denormals or zeros."""
    bits = bits_of(noise(SHAPE[0] * SHAPE[1], dtype, device)).view(SHAPE)
    if dtype.is_floating_point:
        exponent = bits_of(torch.tensor([float("inf")], dtype=dtype)).item()
        bits[:, 0::8] |= exponent
        bits[:, 1::8] &= ~exponent
        bits[:, 2] = torch.iinfo(bits.dtype).min
    return bits


def run_case(seed, device, count):
    """One compiled function holds `count` independent chains. Returns a line for each that differs."""
    rng, dtype = random.Random(seed), DTYPES[seed % len(DTYPES)]
    # aten's ops write a view back, and even in eager mode they do not keep a bool's byte.
    names = [name for name in MOVES if dtype != torch.bool or "view" not in name]
    chains = [
        (
            rng.choice([*SOURCES]),
            rng.choices(names, k=rng.choice([1, 1, 2])),
            rng.choice(CONSTANTS),
            rng.choice([*USES]),
        )
        for _ in range(count)
    ]

    def program(inputs):
        results = []
        for (source, moves, constant, use), (raw, ints, tame) in zip(chains, inputs, strict=True):
            x = SOURCES[source](raw, ints, tame)
            for move in moves:
                x = MOVES[move](x, tame, constant)
            results.append(USES[use](x))
        return results

    torch.manual_seed(seed)
    inputs = [
        (random_bits(dtype, device).view(dtype), random_bits(dtype, device), torch.randint(2, SHAPE).to(device, dtype))
        for _ in chains
    ]
    faults = []
    for chain, ours, eager in zip(chains, torch.compile(program, fullgraph=True)(inputs), program(inputs), strict=True):
        is_arithmetic = chain[3] in ("arithmetic", "both")
        for actual, expected in zip(ours, eager, strict=True):
            if is_arithmetic and actual is ours[-1] and dtype == torch.bool:
                continue  # aten's own ops give no fixed result for a byte other than 0 and 1
            try:
                assert_same_bits(actual, expected, any_nan=is_arithmetic and actual is ours[-1])
            except AssertionError as error:
                faults.append(f"seed {seed}, {dtype}, {chain}: {error}")
    return faults
