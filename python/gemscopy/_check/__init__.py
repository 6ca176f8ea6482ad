"""`python -m gemscopy --check`: compares every served op and kernel variant with aten on this GPU, and times them."""

import contextlib
import json
import platform
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from .. import __version__, _native
from .._inspect import why_no_kernels
from . import variant_calls
from .cases import FIRST_RANDOM_SEED, FIRST_TIMED_SEED, ROUND, Result, Rig, is_a_seed, op_of, run_case
from .findings import Findings, case_lines
from .worker import CrashError, Worker

# In seconds from the start, when the timed calls and then the random calls stop, once their fewest rounds are done.
END_OF_TIMING, END = 50, 110
MOST_CRASHES = 12  # each costs a new process
BAR_WIDTH = 30


class _Run:
    def __init__(self, rig: Rig, worker: Worker) -> None:
        self.rig, self.worker, self.findings = rig, worker, Findings(rig.variants)
        self.began, self.shown, self.crashes = time.monotonic(), "", 0

    def show(self, title: str, share: float) -> None:
        """A log gets a line for each tenth."""
        is_terminal = sys.stderr.isatty()
        share = share if is_terminal else int(10 * share) / 10
        line = f"[{'#' * round(share * BAR_WIDTH):{BAR_WIDTH}}] {share:4.0%} {title:16}"
        if line != self.shown:
            print(f"\r{line}" if is_terminal else line.rstrip(), end="" if is_terminal else "\n", file=sys.stderr)
            sys.stderr.flush()
        self.shown = line

    def run_one(self, seed: int) -> Result:
        try:
            return self.worker.call(run_case, seed, self.rig)
        except CrashError as crash:
            self.crashes += 1
            return Result(seed, op_of(seed), "crashed", str(crash))

    def run_part(self, title: str, shares: tuple[float, float], seeds: Sequence[int], fewest: int, end: float) -> None:
        began, crashed = time.monotonic(), set()
        for done, seed in enumerate(seeds):
            spent = (time.monotonic() - began) / max(self.began + end - began, 1e-3)
            share = max(done / len(seeds), min(done / fewest, spent))
            if share >= 1 or self.crashes >= MOST_CRASHES:
                break
            self.show(title, shares[0] + share * (shares[1] - shares[0]))
            if (subject := self.findings.variants_by_seed.get(seed, op_of(seed))) not in crashed:
                self.findings.results.append(result := self.run_one(seed))
                crashed |= {subject} if result.status == "crashed" else set()

    def run_all(self) -> Findings:
        self.show("kernel variants", 0)
        chosen = self.worker.call(variant_calls.variants_by_seed, self.rig.device)
        chosen = self.findings.variants_by_seed = {
            seed: one for seed, one in chosen.items() if one in self.rig.variants
        }
        self.run_part("kernel variants", (0, 0.2), list(chosen), len(chosen), 0)
        for title, shares, first, (fewest, most), end in (
            ("timing", (0.2, 0.4), FIRST_TIMED_SEED, self.rig.timed_rounds, END_OF_TIMING),
            ("random calls", (0.4, 1.0), FIRST_RANDOM_SEED, self.rig.random_rounds, END),
        ):
            self.run_part(title, shares, range(first, first + most * len(ROUND)), fewest * len(ROUND), end)
        self.show("done", 1)
        return self.findings


def _repeat(run: _Run, seed: int) -> dict[str, Any]:
    result = run.run_one(seed)
    words = {"equal": "equals aten", "differs": "differs from aten", "timed": "was timed", "skipped": "was skipped"}
    lines = [f"Seed {seed}: {result.op} {words.get(result.status, result.status)}.", *case_lines(result, in_full=True)]
    if result.status != "crashed":
        lines.append(f"  kernels: {', '.join(result.kernels) or 'none of ours'}")
    return {"has_passed": result.status in ("equal", "timed"), "verdict": "\n".join(lines)}


def _check_on_gpu(rig: Rig, seed: int | None, record: dict[str, Any]) -> None:
    with contextlib.closing(Worker(rig.enter)) as worker:
        run = _Run(rig, worker)
        gpu = record["gpu"] = worker.call(rig.describe_gpu)
        print(f"GPU: {gpu['name']}, with driver {gpu['driver']}", flush=True)
        if obstacle := worker.call(why_no_kernels, rig.device):
            record["verdict"] = f"NOT CHECKED: gemscopy's kernels cannot run on this GPU. A copy {obstacle}."
        elif seed is not None:
            record |= _repeat(run, seed)
        else:
            findings = run.run_all()
            print(f"\n\n{findings.table()}\n")
            record |= findings.to_dict() | {"verdict": findings.verdict()}


def check(out: Path | None, seed: int | None, rig: Rig | None = None) -> int:
    """Returns the exit status."""
    rig = rig or Rig()
    if seed is not None and not is_a_seed(seed):
        print(f"gemscopy: --check-seed must be a seed that --check has printed, but is {seed}", file=sys.stderr)
        return 2
    record: dict[str, Any] = {
        "gemscopy": __version__,
        "build": _native.build_record(),
        "torch": torch.__version__,
        "python": platform.python_version(),
        "system": platform.platform(),
        "gpu": None,
        "has_passed": False,
        "verdict": "No GPU: torch finds none of NVIDIA's, so nothing was checked.",
    }
    print(f"gemscopy {__version__}, on torch {torch.__version__}", flush=True)
    try:
        if rig.is_present():
            _check_on_gpu(rig, seed, record)
    except CrashError as crash:
        record["verdict"] = f"NOT CHECKED: the check could not start on this GPU. {crash}"
    except KeyboardInterrupt:
        print("\nThe check was interrupted, and has no verdict.", file=sys.stderr)
        return 130
    print(record["verdict"])
    if out:
        out.write_text(json.dumps(record, indent=1))
    return 0 if record["has_passed"] else 1
