"""Checks values, then times the floor, aten, Inductor and gemscopy on this GPU."""

import argparse
import dataclasses
import json
import re
import sys
from importlib.util import find_spec
from pathlib import Path

import torch

import gemscopy
from gemscopy import _native

from . import (
    busy_host_suite,
    call_suite,
    compile_suite,
    device_suite,
    eager_suite,
    host_suite,
    loading_suite,
    model_suite,
    never_slower,
    process_suite,
    report,
    scaling_suite,
)

NEEDS = {
    "models": ("transformers", "torch_geometric"),
    "loading programs": ("transformers", "accelerate", "torchvision"),
    "beside a DataLoader": ("torchvision",),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="a regular expression that 'group/case' must contain")
    parser.add_argument("--seed", type=int, nargs="+", default=[0], help="draws the fresh cases")
    parser.add_argument(
        "--no-inductor", action="store_true", help="skip Inductor, whose compiles take most of the time"
    )
    parser.add_argument(
        "--never-slower", type=int, metavar="CALLS", help="time this many random calls from the first seed on, instead"
    )
    parser.add_argument("--list", action="store_true", help="print the cases and stop; needs no GPU")
    parser.add_argument(
        "--output", type=Path, default=Path("bench-results"), help="the folder for the JSON and the chart"
    )
    options = parser.parse_args()
    if options.never_slower is not None and options.never_slower < 1:
        parser.error(f"--never-slower must be at least 1, but is {options.never_slower}")
    try:
        options.filter = re.compile(options.filter)
    except re.error as error:
        parser.error(f"filter {options.filter!r} is not a regular expression: {error}")
    return options


def main() -> None:
    options = parse_arguments()
    with_inductor = not options.no_inductor
    every_job = [
        *device_suite.jobs(options.seed, with_inductor),
        *call_suite.jobs(options.seed),
        *compile_suite.jobs(),
        *eager_suite.jobs(),
        *host_suite.jobs(options.seed),
        *busy_host_suite.jobs(),
        *loading_suite.jobs(),
        *process_suite.jobs(),
        *scaling_suite.jobs(),
        *model_suite.jobs(),
    ]
    jobs = [job for job in every_job if options.filter.search(f"{job.group}/{job.name}")]
    if not jobs:
        sys.exit(f"no case matches the filter {options.filter.pattern!r}; --list shows them")
    if options.list:
        print("\n".join(f"{job.group}/{job.name}" for job in jobs))
        return
    if _native.failure is not None:
        sys.exit("the benchmark needs gemscopy's native library: without it, aten would be timed against itself")
    if not torch.cuda.is_available():
        sys.exit("the benchmark needs a CUDA GPU, and torch finds none")
    gemscopy.zero_(torch.empty(1, device="cuda"))  # loads the kernels, as the first op of any real program does
    options.output.mkdir(parents=True, exist_ok=True)
    if options.never_slower:
        seeds = range(options.seed[0], options.seed[0] + options.never_slower)
        on_gpu, over_link = never_slower.sweep(seeds), never_slower.sweep_link(seeds[::10])
        print(never_slower.summary(on_gpu), never_slower.summary(over_link), sep="\n\n")
        (options.output / "never_slower.json").write_text(json.dumps(list(map(dataclasses.asdict, on_gpu + over_link))))
        return
    for group, needs in NEEDS.items():
        missing = [name for name in needs if find_spec(name) is None]
        if missing and any(job.group == group for job in jobs):
            print(f"skipping the group {group!r}, which needs {' and '.join(missing)}")
            jobs = [job for job in jobs if job.group != group]
    if with_inductor:
        print("compiling Inductor's kernels", flush=True)
        names = {job.name for job in jobs}
        device_suite.fill_inductor_cache([case for case in device_suite.copy_cases(options.seed) if case.name in names])

    results = []
    for number, job in enumerate(jobs, 1):
        try:
            results.append(job.run())
            print(f"[{number}/{len(jobs)}] {report.case_line(results[-1])}", flush=True)
        except torch.OutOfMemoryError:
            print(f"[{number}/{len(jobs)}] {job.name} skipped: this GPU has too little memory")
    startup = process_suite.startup_figures()
    print(f"\n{report.summary_table(results)}\n\nstart-up: {startup}")

    machine = f"{torch.cuda.get_device_name()}, torch {torch.__version__}"
    record = {
        "machine": machine,
        "seeds": options.seed,
        "startup": startup,
        "results": list(map(dataclasses.asdict, results)),
    }
    (options.output / "results.json").write_text(json.dumps(record, indent=1))
    has_chart = report.save_chart(results, machine, options.output / "chart.png")
    print(f"saved results.json{' and chart.png' if has_chart else ''} in {options.output}")


if __name__ == "__main__":
    main()
