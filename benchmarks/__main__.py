"""Checks values, then times the floor, aten, Inductor and gemscopy on this GPU."""

import argparse
import dataclasses
import json
import re
import statistics
import sys
from importlib.util import find_spec
from pathlib import Path

import torch

import gemscopy
from gemscopy import _native

from .harness import report
from .suites import (
    busy_host,
    calls,
    compiled,
    compiled_sums,
    counted,
    device,
    eager,
    host,
    loading,
    models,
    never_slower,
    process,
    scaling,
    sums,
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
        "--never-slower",
        type=int,
        metavar="CALLS",
        help="instead, time this many random calls, from the first seed on, of the ops that the filter matches",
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


def prepare(options: argparse.Namespace, names: list[str]) -> None:
    """Returns only if these cases are to be timed, and can be."""
    if not names:
        sys.exit(f"no case matches the filter {options.filter.pattern!r}; --list shows them")
    if options.list:
        print("\n".join(names))
        sys.exit()
    if _native.failure is not None:
        sys.exit("the benchmark needs gemscopy's native library: without it, aten would be timed against itself")
    if not torch.cuda.is_available():
        sys.exit("the benchmark needs a CUDA GPU, and torch finds none")
    gemscopy.zero_(torch.empty(1, device="cuda"))  # loads the kernels, as the first op of any real program does
    options.output.mkdir(parents=True, exist_ok=True)


def run_random_calls(options: argparse.Namespace) -> None:
    ops = list(filter(options.filter.search, never_slower.OPS))
    prepare(options, ops)
    cases = []
    for swept in never_slower.sweeps(ops, range(options.seed[0], options.seed[0] + options.never_slower)):
        print(never_slower.summary(swept), flush=True)
        cases += swept
    (options.output / "never_slower.json").write_text(json.dumps(list(map(dataclasses.asdict, cases))))


def run_cases(options: argparse.Namespace) -> None:
    with_inductor = not options.no_inductor
    every_one = [
        *device.benchmarks(options.seed, with_inductor),
        *calls.benchmarks(options.seed),
        *sums.benchmarks(options.seed),
        *counted.benchmarks(options.seed),
        *compiled.benchmarks(),
        *compiled_sums.benchmarks(),
        *eager.benchmarks(),
        *host.benchmarks(options.seed),
        *busy_host.benchmarks(),
        *loading.benchmarks(),
        *process.benchmarks(),
        *scaling.benchmarks(),
        *models.benchmarks(),
    ]
    chosen = [one for one in every_one if options.filter.search(f"{one.group}/{one.name}")]
    prepare(options, [f"{one.group}/{one.name}" for one in chosen])
    for group, needs in NEEDS.items():
        missing = [name for name in needs if find_spec(name) is None]
        if missing and any(one.group == group for one in chosen):
            print(f"skipping the group {group!r}, which needs {' and '.join(missing)}")
            chosen = [one for one in chosen if one.group != group]
    if with_inductor:
        print("compiling Inductor's kernels", flush=True)
        names = {one.name for one in chosen}
        device.fill_inductor_cache([case for case in device.copy_cases(options.seed) if case.name in names])

    results = []
    for number, one in enumerate(chosen, 1):
        try:
            results.append(one.run())
            print(f"[{number}/{len(chosen)}] {report.case_line(results[-1])}", flush=True)
        except torch.OutOfMemoryError:
            print(f"[{number}/{len(chosen)}] {one.name} skipped: this GPU has too little memory")
    startup = process.startup_figures()
    print(f"\n{report.summary_table(results)}\n\nstart-up: {startup}")

    machine = f"{torch.cuda.get_device_name()}, torch {torch.__version__}"
    record = {
        "machine": machine,
        "seeds": options.seed,
        "startup": startup,
        "results": list(map(dataclasses.asdict, results)),
    }
    (options.output / "results.json").write_text(json.dumps(record, indent=1))
    if speedups := report.program_speedups(results):
        on_gpu, on_wall = map(statistics.median, zip(*speedups.values(), strict=True))
        print(f"the median of {len(speedups)} programs: {on_gpu:.2f}x in GPU time, {on_wall:.2f}x in wall time")
        report.save_program_chart(speedups, machine, options.output / "programs.png")
    has_chart = report.save_chart(results, machine, options.output / "chart.png")
    print(f"saved results.json{' and chart.png' if has_chart else ''} in {options.output}")


def main() -> None:
    options = parse_arguments()
    (run_random_calls if options.never_slower else run_cases)(options)


if __name__ == "__main__":
    main()
