"""`python -m gemscopy --check`: that it covers everything, and that it can fail."""

import json
import re
import sys

import pytest

import gemscopy
from aot_kernels.compiler.variants import VARIANTS
from gemscopy._check import cases, check, variant_calls
from gemscopy._check.findings import OPS, Findings
from gemscopy._inspect import why_no_kernels
from gemscopy._testing import substituted
from support.check_rigs import InterpreterRig
from support.dispatcher import replaced_ops
from support.processes import run

INTERLEAVE, FILL = InterpreterRig.variants


def test_every_served_op_is_in_it(kernels):
    assert replaced_ops() == set(cases.ROUND) - {"host"}
    with gemscopy.override():
        assert set(gemscopy.enabled_ops()) == set(OPS)


@pytest.mark.slow
def test_every_variant_is_in_it_with_every_cast():
    chosen = variant_calls.variants_by_seed("cpu")
    assert set(chosen.values()) == {variant.name for variant in VARIANTS} and max(chosen) < cases.FIRST_RANDOM_SEED
    draws = (variant_calls.trial_of(seed).draw for seed, name in chosen.items() if "staged_cast" in name)
    assert len({(draw.src_dtype, draw.dst_dtype) for draw in draws}) == 210


def checked(tmp_path, capsys, rig, seed=None):
    status = check(tmp_path / "check.json", seed, rig)
    return status, capsys.readouterr(), json.loads((tmp_path / "check.json").read_text())


@pytest.mark.slow
def test_it_passes_with_a_slow_op_and_whatever_the_variables_say(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("GEMSCOPY_ENABLE", "1")
    monkeypatch.setenv("GEMSCOPY_EXCLUDE", "flip")
    status, shown, saved = checked(tmp_path, capsys, InterpreterRig(slow_op="roll"))
    assert status == 0 and "PASSED" in shown.out and "100% done" in shown.err, shown.out
    assert "roll is slower than aten" in shown.out and "safe" not in shown.out
    assert shown.out.endswith("GEMSCOPY_EXCLUDE=roll\n") and re.search(r"\nflip .* 100.0 +50.0 +50.0 +2.00x", shown.out)
    assert saved["gpu"]["name"] == "the interpreter" and saved["gemscopy"] == gemscopy.__version__
    assert all(row["served_calls"] for row in saved["ops"]) and saved["verdict"] in shown.out


@pytest.mark.slow
def test_it_names_what_differs_what_crashes_and_what_loses(tmp_path, capsys):
    rig = InterpreterRig(spoiled=(INTERLEAVE,), crashing=("gemscopy_windows",), slow_op="roll")
    status, shown, saved = checked(tmp_path, capsys, rig)
    assert status == 1 and "FAILED" in shown.out and "PASSED" not in shown.out
    assert re.search(rf"cat differs from aten in .*{INTERLEAVE}", shown.out) and "im2col crashed" in shown.out
    assert "roll is slower" in shown.out and {"cat", "im2col", "roll"} <= set(saved["exclude"]) < set(OPS)
    assert "Segmentation fault" in next(fault["detail"] for fault in saved["faults"] if fault["op"] == "im2col")
    assert saved["ops"][-1]["served_calls"] > 0  # it went on after the crash
    with gemscopy.override(exclude=re.search("GEMSCOPY_EXCLUDE=(.*)", shown.out)[1]):
        assert "cat" not in gemscopy.enabled_ops() and "flip" in gemscopy.enabled_ops()

    seed = int(re.search(r"cat differs.*?--check-seed (\d+)", shown.out, re.DOTALL)[1])
    for one, expected in ((rig, (1, "differs from aten")), (InterpreterRig(), (0, "equals aten"))):
        status, shown, _ = checked(tmp_path, capsys, one, seed)
        assert (status, re.search(rf"Seed {seed}: cat (.*)\.", shown.out)[1]) == expected


def test_it_does_not_pass_unless_our_kernels_ran():
    results = [cases.Result(0, op, "equal", kernels=[INTERLEAVE], served_ops=[op]) for op in OPS]
    assert Findings((INTERLEAVE,), results=results).has_passed
    for findings, lack in (
        (Findings((INTERLEAVE, FILL), results=results), FILL),
        (Findings((INTERLEAVE,), results=[cases.Result(0, OPS[0], "equal"), *results[1:]]), OPS[0]),
    ):
        assert not findings.has_passed and f"our kernels for {lack}.\nINCOMPLETE" in findings.verdict()


def test_it_says_why_the_kernels_cannot_run():
    assert "not_cuda" in why_no_kernels("cpu")
    with substituted(interpreter=print):
        assert why_no_kernels("cpu") is None


def test_without_a_gpu_it_claims_nothing(tmp_path):
    command = sys.executable, "-m", "gemscopy", "--check", "--check-out", tmp_path / "out.json"
    done = run(*command, env={"CUDA_VISIBLE_DEVICES": ""}, check=False)
    assert done.returncode == 1 and done.stdout.splitlines()[1:] == [
        json.loads((tmp_path / "out.json").read_text())["verdict"]
    ]
    assert done.stdout.splitlines()[1].startswith("No GPU")


def test_a_seed_that_is_none_of_its_own(capsys):
    assert check(None, 999_999) == 2 and "but is 999999" in capsys.readouterr().err
