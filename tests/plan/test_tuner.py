"""The tuner's report, and a short run of it."""

import ast
import sys

import pytest

from benchmarks.tuner.measure import Measurement
from benchmarks.tuner.report import distance_from_best, gainful_moves, thresholds_to_move
from gemscopy._testing import JOBS, THRESHOLDS
from support.processes import WITH_SUPPORT, run


def measured(seed, time, by_choice, by_move):
    return Measurement(f"seed{seed}", "copy", time, by_choice, by_move)


def test_the_report_names_the_worst_call_and_the_move_that_gains():
    measurements = [
        measured(0, 8, {"box": 2, "tile": 9}, {("long_run", 0.5): 2, ("long_run", 2): 4, ("few_lines", 2): 9}),
        measured(1, 5, {"box": 6}, {("few_lines", 2): 4.9}),
    ]
    summary, worst = distance_from_best(measurements)
    assert "50.0%" in summary and "1 are under 90%" in summary and "25% seed0" in worst and "box 2.0" in worst
    _, move = thresholds_to_move(gainful_moves(measurements, {"long_run": 96, "few_lines": 2}))
    assert "long_run = 48  # +100.00%; was 96; 1 calls faster, 0 slower" in move
    assert thresholds_to_move(gainful_moves(measurements[1:], {"few_lines": 2})) == [
        "No move of a single threshold gains."
    ]


@pytest.mark.gpu
def test_a_short_run(tmp_path):
    saved = tmp_path / "tuning.txt"
    saved.write_text("copy.full_tile_run = 48")
    env = WITH_SUPPORT | {"GEMSCOPY_TUNING": str(saved)}
    output = run(sys.executable, "-m", "benchmarks.tuner", "--cases", 2, "--save", saved, env=env).stdout
    assert saved.read_text().count("=") == 1 + output.count("Thresholds to move")
    used = "import torch, gemscopy; print(gemscopy._C.testing.thresholds(torch.device('cuda', 0)))"
    done = run(sys.executable, "-c", used, env=env)
    assert "GEMSCOPY_TUNING" not in done.stderr and ast.literal_eval(done.stdout) != THRESHOLDS
    assert all(f"\n{job}:\nThe rules reach" in output for job in JOBS)
