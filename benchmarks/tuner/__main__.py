import argparse
import itertools
import sys

import torch

import gemscopy
from gemscopy._inspect import why_no_kernels
from gemscopy._testing import JOBS, native

from .cases import cases_of
from .measure import measure
from .report import distance_from_best, gainful_moves, thresholds_to_move


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="scripts/tune", description="Forces each possible choice on random calls, and judges each job's rules."
    )
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"all by default: {', '.join(JOBS)}")
    parser.add_argument("--cases", type=int, default=200, help="calls for each job")
    parser.add_argument("--seed", type=int, default=0, help="the first call's seed; the rest follow it")
    parser.add_argument(
        "--save",
        type=argparse.FileType("a"),
        metavar="FILE",
        help="add each job's best move to a file for GEMSCOPY_TUNING",
    )
    options = parser.parse_args()
    jobs = [job.strip().lower().replace("-", "_").replace(" ", "_") for job in options.jobs] or JOBS
    if unknown := [job for job in jobs if job not in JOBS]:
        parser.error(f"there is no job named {unknown[0]!r}; the jobs are {', '.join(JOBS)}")
    if options.cases < 1:
        parser.error(f"--cases must be at least 1, but is {options.cases}")
    if not torch.cuda.is_available():
        sys.exit("the tuner needs a CUDA GPU, and torch finds none")
    gemscopy.zero_(torch.empty(1, device="cuda"))  # loads the kernels, as a program's first op does
    if obstacle := why_no_kernels("cuda"):
        sys.exit(f"gemscopy has no kernels to tune here. A copy {obstacle}")
    print(f"{options.cases} calls for each job from seed {options.seed} on {torch.cuda.get_device_name()}", flush=True)

    gemscopy.enable()
    thresholds = native.thresholds(torch.device("cuda", torch.cuda.current_device()))
    for job in jobs:
        print(f"\n{job}:", flush=True)
        cases = itertools.islice(cases_of(job, options.seed), options.cases)
        measurements = [measure(job, case, thresholds) for case in cases]
        moves = gainful_moves(measurements, thresholds)
        print(*distance_from_best(measurements), *thresholds_to_move(moves), sep="\n", flush=True)
        if options.save:
            options.save.writelines(f"\n{move}\n" for move in moves[:1])
            options.save.flush()


if __name__ == "__main__":
    main()
