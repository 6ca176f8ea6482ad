"""`python -m gemscopy script.py`, and GEMSCOPY_ENABLE."""

import json
import shutil
import sys
import textwrap
from pathlib import Path

import pytest
import torch

import gemscopy
from support.processes import python, run

HAS_GPU = torch.cuda.is_available()
ON = {"GEMSCOPY_ENABLE": "1"}
IS_ON = "print('gemscopy' in sys.modules and sys.modules['gemscopy'].is_enabled())"


def write(folder, source, name="program.py"):
    (folder / name).write_text(textwrap.dedent(source))


@pytest.mark.parametrize("program", [["program.py"], ["-m", "program"]])
@pytest.mark.parametrize("ending", ["1 / 0", "sys.exit(7)"])
def test_a_program_runs_as_under_plain_python(tmp_path, program, ending):
    write(tmp_path, f"import sys\nprint(sys.argv, sys.path, __name__, sys.flags, 'torch' in sys.modules)\n{ending}")
    arguments = [*program, "--profile", "-m", "a b", "--", "--help"]
    plain, ours = (
        run(sys.executable, "-X", "utf8", *start, *arguments, cwd=tmp_path, check=False)
        for start in (["-O"], ["-Om", "gemscopy"])
    )
    assert (ours.returncode, ours.stdout, ours.stderr) == (plain.returncode, plain.stdout, plain.stderr)
    assert ours.returncode != 0 and ours.stdout.endswith("False\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--profile"], "give a script"),
        (["--profile-out", "missing/out.json", "program.py"], "missing/out.json"),
        (["torchrum"], "no script or command named 'torchrum'"),
        (["--profil", "program.py"], "--profil"),
        (["--cmake-dir", "program.py"], "takes no program"),
        (["--check", "program.py"], "--check takes no program"),
        (["--check-out", "missing/out.json"], "--check-out must be a file that can be written"),
        (["--check-seed", "one"], "invalid int value: 'one'"),
    ],
)
def test_wrong_arguments(tmp_path, arguments, message):
    done = run(sys.executable, "-m", "gemscopy", *arguments, cwd=tmp_path, check=False)
    assert done.returncode == 2 and message in done.stderr


def test_commands_run_with_the_override_on(tmp_path):
    write(tmp_path, "import sys, torch\ndef test_it():\n    assert sys.modules['gemscopy'].is_enabled()", "test_it.py")
    (tmp_path / "pytest").mkdir()  # a folder of the same name is no program
    assert "1 passed" in run(sys.executable, "-m", "gemscopy", "pytest", cwd=tmp_path).stdout
    write(tmp_path, "#!/bin/sh\necho $GEMSCOPY_ENABLE $1; exit 3", "job.sh")
    (tmp_path / "job.sh").chmod(0o755)
    done = run(sys.executable, "-m", "gemscopy", "job.sh", "--help", cwd=tmp_path, check=False)
    assert (done.returncode, done.stdout) == (3, "1 --help\n")


def test_verbose_says_that_it_is_on_and_gives_an_account():
    source = """
        import torch, gemscopy
        x = torch.ones(3, device="cuda" if torch.cuda.is_available() else "cpu")
        with gemscopy.override():
            gemscopy.zero(x), gemscopy.zero(x.cpu())
        list(torch.utils.data.DataLoader([1], num_workers=1, multiprocessing_context="fork"))
    """
    lines = python(source, env=ON | {"GEMSCOPY_VERBOSE": "Yes"}).stderr.splitlines()
    on, taken, left = (line for line in lines if line.startswith("gemscopy: "))
    assert "the override is on" in on and "zero 2" in taken and f"not_cuda {1 if HAS_GPU else 2}" in left


@pytest.mark.parametrize("module", ["torch", "gemscopy"])
def test_verbose_says_so_if_the_override_was_never_on(module):
    assert python(f"import {module}", env={"GEMSCOPY_VERBOSE": "1"}).stderr.count("never on") == 1


@pytest.mark.parametrize("imports", ["torch", "gemscopy", "torch.nn, gemscopy"])
def test_the_variable_works_in_any_order_of_imports(imports):
    done = python(f"import sys, {imports}; {IS_ON}; print(sys.modules['torch'].cuda.is_initialized())", env=ON)
    assert (done.stdout.split(), done.stderr) == (["True", "False"], "")


def test_without_the_variable_torch_loads_nothing_of_the_package():
    source = """
        import sys, torch
        print([name for name in sys.modules if "gemscopy" in name], "libgemscopy" in open("/proc/self/maps").read())
    """
    assert python(source, env={"GEMSCOPY_ENABLE": "0"}).stdout == "['_gemscopy_startup'] False\n"


@pytest.mark.parametrize(
    ("value", "is_on", "warns"), [(" True ", True, False), ("OFF", False, False), ("2", False, True)]
)
def test_a_value_that_is_neither_on_nor_off_gets_one_warning(value, is_on, warns):
    done = python(f"import sys, torch, gemscopy; {IS_ON}", env={"GEMSCOPY_ENABLE": value})
    assert done.stdout == f"{is_on}\n" and done.stderr.count(f"must be 1 or 0, but is {value!r}") == warns


def test_the_profile_of_a_program_without_torch_says_so(tmp_path):
    write(tmp_path, "import os, sys\nprint(sys.path, os.environ['PYTHONPATH'], sys.modules['sitecustomize'].OWN)")
    (tmp_path / "site").mkdir()
    write(tmp_path / "site", "OWN = 7", "sitecustomize.py")
    plain, ours = (
        run(sys.executable, *start, "program.py", cwd=tmp_path, env={"PYTHONPATH": str(tmp_path / "site")})
        for start in ([], ["-m", "gemscopy", "--profile-out", "out.json"])
    )
    report = json.loads((tmp_path / "out.json").read_text())
    assert ours.stdout == plain.stdout and "never imported torch" in ours.stderr
    assert report["not_measured"] in ours.stderr and report.keys() == gemscopy.Report().to_dict().keys()


def test_a_library_that_did_not_load_is_reported_though_warnings_are_ignored(tmp_path):
    shutil.copytree(Path(gemscopy.__file__).parent, tmp_path / "gemscopy", ignore=shutil.ignore_patterns("lib"))
    done = run(sys.executable, "-W", "ignore", "-m", "gemscopy", cwd=tmp_path, check=False)
    assert done.returncode == 1 and "cannot load its native library" in done.stderr


def test_no_fault_of_ours_fails_the_import_of_torch(tmp_path):
    write(tmp_path, "raise OSError('broken')", "gemscopy.py")
    broken = python(f"import sys, torch; {IS_ON}", env=ON, cwd=tmp_path)
    assert broken.stdout == "False\n" and "stays off: OSError('broken')" in broken.stderr
    strict = python(
        f"import sys, torch; {IS_ON}", env={**ON, "GEMSCOPY_EXCLUDE": "catt", "PYTHONWARNINGS": "error::UserWarning"}
    )
    assert strict.stdout == "False\n" and "GEMSCOPY_EXCLUDE holds 'catt'" in strict.stderr


@pytest.mark.slow
def test_each_rank_is_on_and_profiled(tmp_path):
    write(
        tmp_path,
        f"""
        import sys, torch
        {IS_ON}
        torch.ones(900, 900, device="cuda" if torch.cuda.is_available() else "cpu").T.contiguous()
        list(torch.utils.data.DataLoader([1], num_workers=1, multiprocessing_context="fork"))
        """,
    )
    launcher = ["torchrun", "--standalone", "--nproc-per-node=2", "program.py"]
    done = run(sys.executable, "-m", "gemscopy", "--profile-out", "out.json", *launcher, cwd=tmp_path)
    assert done.stdout.count("True") == 2 == done.stderr.count("] gemscopy")
    assert sorted(path.name for path in tmp_path.glob("*.json")) == ["out.json", "out.rank0.json", "out.rank1.json"]
    report = json.loads((tmp_path / "out.rank1.json").read_text())
    assert report["rank"] == 1 and {row["op"] for row in report["ops"]} == ({"fill_", "clone"} if HAS_GPU else set())
    assert ("[rank1] gemscopy saved" if HAS_GPU else "[rank1] gemscopy: No GPU was found") in done.stderr


@pytest.mark.gpu
@pytest.mark.slow
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_that_use_the_gpu_are_profiled(tmp_path, method):
    write(
        tmp_path,
        f"""
        import multiprocessing, torch
        def work():
            torch.ones(900, 900, device="cuda").flip(0)
        if __name__ == "__main__":
            for target in (work, print):
                worker = multiprocessing.get_context("{method}").Process(target=target)
                worker.start()
                worker.join()
        """,
    )
    run(sys.executable, "-m", "gemscopy", "--profile-out=out.json", "program.py", cwd=tmp_path)
    (path,) = tmp_path.glob("out.pid*.json")
    report = json.loads(path.read_text())
    assert "flip" in {row["op"] for row in report["ops"]} and report["gpu_seconds"] > 0


def test_version():
    assert run(sys.executable, "-m", "gemscopy", "--version").stdout == f"gemscopy {gemscopy.__version__}\n"
