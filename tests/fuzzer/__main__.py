import argparse
import multiprocessing
import os
import random
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import torch

from . import bad_indices, host, named, override
from .run import run_seeds


def main():
    parser = argparse.ArgumentParser(prog="scripts/fuzz", description="Compares random calls with aten's.")
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument(
        "--seed", type=int, default=random.randrange(2**40), help="the first case's seed; the rest follow it"
    )
    parser.add_argument("--override", action="store_true", help="make torch's own calls, with the override off and on")
    parser.add_argument("--bad-indices", action="store_true", help="try doubtful indices, each in its own process")
    parser.add_argument("--host", action="store_true", help="copy between the host and the GPU")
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
    modes = {bad_indices: options.bad_indices, host: options.host, override: options.override, named: True}
    run_case = next(mode for mode, is_chosen in modes.items() if is_chosen).run_case
    seeds = range(options.seed, options.seed + options.cases)
    print(f"{options.cases} cases from seed {options.seed} on {device}", flush=True)
    with ProcessPoolExecutor(options.workers, multiprocessing.get_context("spawn")) as pool:
        shares = [
            pool.submit(run_seeds, run_case, seeds[i :: options.workers], device, most_elements)
            for i in range(options.workers)
        ]
        counts, faults, stats = zip(*(share.result() for share in shares), strict=True)
    counts, faults = sum(counts, Counter()), [fault for share in faults for fault in share]
    kernels, fallbacks = (sum((Counter(one[key]) for one in stats), Counter()) for key in ("kernels", "fallbacks"))
    invalid = sum(count for (_, is_valid), count in counts.items() if not is_valid)
    unserved = "left to aten" if options.host else "invalid calls"
    print(
        *faults[:20],
        f"{len(faults)} mismatches in {counts.total()} cases, of which {invalid} were {unserved}",
        sep="\n",
    )
    print(f"{kernels.total()} launches of {len(kernels)} variants; fallbacks: {dict(fallbacks)}")
    if faults:
        flags = "".join(f" --{flag.replace('_', '-')}" for flag, value in vars(options).items() if value is True)
        print(f"repeat one with: scripts/fuzz --cases 1 --seed SEED{flags}")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
