"""The benchmark's command line."""

import shutil
import sys
from pathlib import Path

import gemscopy
from support.processes import ROOT, run


def test_it_refuses_to_time_aten_against_itself(tmp_path):
    shutil.copytree(Path(gemscopy.__file__).parent, tmp_path / "gemscopy", ignore=shutil.ignore_patterns("lib"))
    command = sys.executable, "-m", "benchmarks", "--never-slower", 1
    done = run(*command, env={"PYTHONPATH": str(ROOT)}, cwd=tmp_path, check=False)
    assert done.returncode == 1 and "needs gemscopy's native library" in done.stderr
