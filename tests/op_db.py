"""Runs the samples, gradients and error inputs of PyTorch's op_db with the override off and on."""

import argparse
import contextlib
import multiprocessing
import re
import sys
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map_only

import gemscopy
from gemscopy._check.outcome import storage_bytes
from gemscopy._inspect import activity
from support.tensors import assert_same_bits

DTYPES = ["float32", "bfloat16", "int64", "bool", "complex64"]
# Their results are uninitialised memory.
UNDEFINED_VALUES = re.compile(r"(new_)?empty.*|resize_|resize_as_")
REPEATS = 300  # of aten alone, before a difference is put down to the override: its atomics seldom change order


def tensors_in(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def fresh(sample):
    """The sample's arguments in new memory, with their strides and their aliasing, since ops may write to them."""
    storages = {}

    def copy(tensor):
        if tensor.layout != torch.strided or tensor.is_meta:
            return tensor.detach().clone().requires_grad_(tensor.requires_grad)
        key = tensor.untyped_storage()._cdata
        if key not in storages:
            storages[key] = storage_bytes(tensor).clone().untyped_storage()
        result = tensor.new_empty(0).set_(storages[key], tensor.storage_offset(), tensor.shape, tensor.stride())
        torch._C._set_conj(result, tensor.is_conj())
        torch._C._set_neg(result, tensor.is_neg())
        return result.requires_grad_(tensor.requires_grad)

    return tree_map_only(torch.Tensor, copy, ((sample.input, *sample.args), sample.kwargs))


def attempt(info, sample, switch):
    """Returns what must be equal as it is, and the tensors whose bits must be."""
    args, kwargs = fresh(sample)
    given = tensors_in((args, kwargs))
    torch.manual_seed(0)
    with switch():
        try:
            results = info.op(*args, **kwargs)
            outputs = [t for t in tensors_in(results) if t.requires_grad and t.layout == torch.strided]
            inputs = [t for t in given if t.requires_grad]
            seeds = [torch.randn_like(output) for output in outputs]
            grads = torch.autograd.grad(outputs, inputs, seeds, allow_unused=True) if outputs and inputs else ()
        except Exception as error:
            return (type(error), str(error)), []
    tensors = [t.to_dense() if t.layout != torch.strided else t for t in tensors_in((results, grads)) + given]
    facts = [(t.dtype, t.device, t.shape, t.stride(), t._version, t.requires_grad) for t in tensors]
    facts += [repr(leaf) for leaf in tree_leaves(results) if not isinstance(leaf, torch.Tensor)]
    return facts, [] if UNDEFINED_VALUES.fullmatch(info.name) else tensors


def difference(actual, expected):
    if actual[0] != expected[0]:
        return f"the override gives {actual[0]}, and aten {expected[0]}"[:700]
    try:
        for ours, theirs in zip(actual[1], expected[1], strict=True):
            assert_same_bits(ours.cpu(), theirs.cpu(), any_nan=True)
    except AssertionError as error:
        return str(error)
    return None


def compare(info, sample):
    """Returns the sample's kind, and the difference if there is one."""
    expected = attempt(info, sample, contextlib.nullcontext)
    actual = attempt(info, sample, gemscopy.override)
    fault = difference(actual, expected)
    if fault and actual[0] == expected[0]:
        repeats = (attempt(info, sample, contextlib.nullcontext) for _ in range(REPEATS))
        if any(difference(repeat, expected) for repeat in repeats):
            return f"samples of {info.full_name} on which aten differs from itself", None
    return None, fault


def samples_of(info, device, dtypes):
    for dtype in dtypes:
        if dtype in info.supported_dtypes(device):
            has_grad = info.supports_autograd and dtype in info.supported_backward_dtypes(device)
            has_grad &= dtype.is_floating_point or dtype.is_complex
            for sample in info.sample_inputs(device, dtype, requires_grad=has_grad):
                yield "samples with gradients" if has_grad else "samples", sample
    if info.error_inputs_func is not None:
        for error_input in info.error_inputs(device):
            yield "error inputs", error_input.sample_input


def run_op(index, device, dtypes):
    if device == "cpu":
        from support.interpreter import interpreted
    info, counts, faults = op_db[index], Counter(), []
    # Sums by atomics would differ from run to run.
    torch.use_deterministic_algorithms(True, warn_only=True)
    torch.utils.deterministic.fill_uninitialized_memory = False
    try:
        with (
            interpreted() if device == "cpu" else contextlib.nullcontext(),
            warnings.catch_warnings(),
            activity() as seen,
        ):
            warnings.simplefilter("ignore")
            for number, (kind, sample) in enumerate(samples_of(info, device, dtypes)):
                other_kind, fault = compare(info, sample)
                counts[other_kind or kind] += 1
                faults += [f"{info.full_name}, number {number} ({kind}): {fault}"] if fault else []
    finally:
        torch.use_deterministic_algorithms(False)
        torch.utils.deterministic.fill_uninitialized_memory = True
    return counts + Counter({"launches of our kernels": seen.launches}), faults


def main():
    parser = argparse.ArgumentParser(prog="scripts/op-db", description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="a regular expression for the ops' names")
    parser.add_argument("--dtypes", nargs="+", default=DTYPES, choices=[*DTYPES, "float16", "float64", "uint8"])
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument(
        "--interpreter", action="store_true", help="run the kernels on the CPU, slowly, in place of a GPU"
    )
    options = parser.parse_args()
    if not options.interpreter and not torch.cuda.is_available():
        parser.error("torch finds no CUDA GPU; pass --interpreter to run without one")
    device, dtypes = "cpu" if options.interpreter else "cuda", [getattr(torch, name) for name in options.dtypes]
    chosen = [index for index, info in enumerate(op_db) if re.search(options.filter, info.full_name)]
    if not chosen:
        parser.error(f"no op's name matches {options.filter!r}")
    counts, faults = Counter(), []
    with ProcessPoolExecutor(options.workers, multiprocessing.get_context("spawn")) as pool:
        shares = [pool.submit(run_op, index, device, dtypes) for index in chosen]
        for done, (index, share) in enumerate(zip(chosen, shares, strict=True), 1):
            try:
                more_counts, more_faults = share.result()
            except Exception as error:
                more_counts, more_faults = Counter(), [f"{op_db[index].full_name} could not be run: {error!r:.300}"]
            counts, faults = counts + more_counts, faults + more_faults
            for line in more_faults[:3] + [f"{done} of {len(chosen)} ops"] * (done % 100 == 0):
                print(line, flush=True)
    print(
        *(f"{count} {kind}" for kind, count in counts.items()),
        f"{len(faults)} differences in {len(chosen)} ops",
        sep="\n",
    )
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
