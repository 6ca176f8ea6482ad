"""Puts one doubtful index, count or mask into a random call, which the override must refuse exactly when aten does.

On a GPU a refusal ends the context, so each try has a process of its own, forked from one that has not used the GPU.
"""

import contextlib
import multiprocessing
import os
import re
import tempfile

import torch

import gemscopy
from gemscopy._check.outcome import attempt
from gemscopy._random_calls import OverrideDraw, counted, function_of, indexing, sums

from .planning import varied_planning

GENERATORS = indexing.SERVED | sums.ATOMIC  # the sums in a fixed order have tests of their own: aten checks less there
COUNTED = ["masked_scatter_.default", "repeat_interleave.Tensor", "repeat_interleave.self_Tensor"]
NAMES = [name for name in GENERATORS if not name.startswith(("masked", "where"))] + COUNTED
GENERATORS |= counted.SERVED
REFUSAL = re.compile(
    r"out of (range|(DATA )?bounds)|device-side assert|can not be negative"
    r"|not the sum|size does not match|more elements than|elements of source < number of ones"
)


def is_refused(seed, device, most_elements, switch):
    draw = OverrideDraw(seed, most_elements)
    name = draw.rng.choice(NAMES)
    arguments = GENERATORS[name](draw)
    for spec, values in draw.rng.sample(list(draw.contents.items()), min(len(draw.contents), 1)):
        spoilt = values(torch.device(device)).clone(memory_format=torch.contiguous_format)
        spoilt.view(-1)[:1] = draw.rng.choice([-1, 1000] if name in COUNTED else [-1, -(2**31), 2**31 - 1, 2**20])
        draw.contents[spec] = lambda _, spoilt=spoilt: spoilt
    buffers = draw.make_buffers(device)
    function = function_of(name)
    try:
        with varied_planning(draw.rng):
            outcome = attempt(function, arguments, buffers, draw.homes, "plain", device, switch)
        if device == "cuda":
            torch.cuda.synchronize()
        error = outcome.facts["error"]
    except Exception as raised:  # the interpreter's assert, or the GPU's once the call has returned
        error = raised
    return name, None if "not implemented for" in str(error) else REFUSAL.search(str(error)) is not None


def with_stderr(function, *arguments):
    with tempfile.TemporaryFile("w+") as log:
        os.dup2(log.fileno(), 2)
        result = function(*arguments)
        # The driver prints an assert only at a wait, and an earlier call may have raised first.
        with contextlib.suppress(RuntimeError):
            torch.cuda.synchronize()
        log.seek(0)
        return result, log.read(2000)


def in_own_processes(function, tries):
    """For each list of arguments, the result and the start of what it wrote to stderr."""
    with multiprocessing.get_context("fork").Pool(min(len(tries), 4), maxtasksperchild=1) as pool:
        return pool.starmap(with_stderr, [(function, *arguments) for arguments in tries], chunksize=1)


def run_case(seed, device, most_elements):
    """As override.run_case. A call counts as valid if it is not refused."""
    tries = [(seed, device, most_elements, switch) for switch in (gemscopy.override, contextlib.nullcontext)]
    if device == "cuda":
        # The driver's error does not always name an assert, but its message does.
        outcomes = [
            (name, "Assertion" in stderr or refused) for (name, refused), stderr in in_own_processes(is_refused, tries)
        ]
    else:
        outcomes = [is_refused(*one) for one in tries]
    (name, ours), (_, theirs) = outcomes
    is_same = ours == theirs or (theirs is None and device == "cpu")
    return (
        name,
        not theirs,
        None if is_same else f"seed {seed}: {name}: refused by the override: {ours}; by aten: {theirs}",
    )
