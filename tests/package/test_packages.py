"""Installs into a new environment: of an sdist's files, and of the wheel."""

import json
import os
import re
import shutil
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
import torch
from packaging.requirements import Requirement

from gemscopy._native import build_record
from support.processes import ROOT, run

# These builds test the packaging alone, and optimising would take most of their time.
QUICK_BUILD = {"TORCH_CUDA_ARCH_LIST": "8.0", "CXXFLAGS": "-O0"}
BARE = {"PATH": "", "PYTHONPATH": ""}  # no compiler is in reach
SERIES = ".".join(torch.__version__.split(".")[:2])
INSTALLERS = {
    "pip": lambda python: (python, "-m", "pip", "install"),
    "uv": lambda python: (sys.executable, "-m", "uv", "pip", "install", "--python", python),
}


@pytest.fixture
def new_python(tmp_path):
    """A new environment that has this torch, by links, and neither Triton nor gemscopy."""
    run(sys.executable, "-m", "venv", tmp_path / "env")
    (packages,) = (tmp_path / "env").glob("lib/*/site-packages")
    for entry in Path(sysconfig.get_path("platlib")).iterdir():
        is_left_out = entry.name.startswith(("triton", "gemscopy", "ninja", "pip", "setuptools"))
        if not is_left_out and not (packages / entry.name).exists():
            (packages / entry.name).symlink_to(entry)
    return tmp_path / "env" / "bin" / "python"


def first_use(python):
    assert run(python, "-c", "import triton", env=BARE, check=False).returncode != 0
    output = run(python, "-m", "gemscopy", env=BARE, cwd=python.parent).stdout
    assert output.count("equals aten") == 11
    program = python.parent.parent / "program.py"
    program.write_text("import sys, torch; print(sys.modules['gemscopy'].is_enabled())")
    for start, env in ((["-m", "gemscopy"], BARE), ([], {**BARE, "GEMSCOPY_ENABLE": "1"})):
        assert run(python, *start, program, env=env, cwd=python.parent).stdout == "True\n"
    return output


def requirements_of(wheel):
    with zipfile.ZipFile(wheel) as archive:
        (metadata,) = (archive.read(name).decode() for name in archive.namelist() if name.endswith("METADATA"))
    return [Requirement(text) for text in re.findall(r"^Requires-Dist: (.*)", metadata, re.MULTILINE)]


@pytest.fixture
def wheel():
    return Path(os.environ.get("GEMSCOPY_WHEEL") or pytest.skip("needs GEMSCOPY_WHEEL, a file from scripts/wheel"))


@pytest.mark.slow
@pytest.mark.parametrize("installer", INSTALLERS)
def test_the_wheel_installs_with_no_compiler(wheel, new_python, installer):
    run(*INSTALLERS[installer](new_python), "--no-deps", "--no-index", wheel, env=BARE)
    assert f"GPU architectures: {', '.join(build_record()['architectures'])};" in first_use(new_python)


def test_what_the_wheel_holds(wheel, tmp_path):
    shutil.unpack_archive(wheel, tmp_path, "zip")
    held = sorted(folder.name.removeprefix("torch-") for folder in tmp_path.glob("gemscopy/lib/torch-*"))
    (requirement,) = requirements_of(wheel)
    assert [f"2.{minor}" for minor in range(30) if f"2.{minor}.1+cpu" in requirement.specifier] == held
    assert "manylinux_2_28" in wheel.name and SERIES in held
    libraries = list(tmp_path.rglob("*.so"))
    assert [path.name for path in libraries if path.stat().st_size > 4e6] == ["libgemscopy_kernels.so"]
    paths = re.findall(r"Library r\w*path: \[(.*)\]", run("readelf", "--dynamic", *libraries).stdout)
    assert len(paths) == 2 * len(held) and all(path.startswith("$ORIGIN") for path in ":".join(paths).split(":"))


@pytest.mark.packages
def test_the_files_of_the_sdist_by_pip_by_uv_and_from_a_git_url(tmp_path, new_python):
    """They share one build, which is spared compiling the kernels."""
    run(sys.executable, "-m", "build", "--sdist", "--outdir", tmp_path, ROOT)
    (sdist,) = tmp_path.glob("*.tar.gz")
    shutil.unpack_archive(sdist, tmp_path)
    source = tmp_path / sdist.name.removesuffix(".tar.gz")
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init"], ["add", "--force", "."], ["commit", "--no-gpg-sign", "--message", "sdist"]):
        run(*git, *command)
    install = INSTALLERS["pip"](new_python)
    assert "Would install gemscopy" in run(*install, "--no-deps", "--dry-run", f"git+file://{source}").stdout

    for kernels in ROOT.glob("build/kernels/sm_80"):
        shutil.copytree(kernels, source / kernels.relative_to(ROOT))
    run(new_python, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, source, env=QUICK_BUILD)
    (wheel,) = tmp_path.glob("*.whl")
    assert f"-0_torch{SERIES}-" in wheel.name and requirements_of(wheel) == [Requirement(f"torch=={SERIES}.*")]
    run(*install, "--no-deps", wheel)
    assert "GPU architectures: 8.0;" in first_use(new_python)

    # A folder stands in for the environment, which is in use.
    safely = "--no-build-isolation", "--no-deps", "--no-cache", "--target", tmp_path / "site"
    run(*INSTALLERS["uv"](sys.executable), *safely, source, env=QUICK_BUILD)
    assert not (tmp_path / "site" / "torch").exists()
    assert json.loads((tmp_path / "site" / "gemscopy" / "build.json").read_text())["torch"] == [SERIES]
