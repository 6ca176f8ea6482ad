"""The build's choices, and installs into a new environment: of a wheel, and of an sdist's files from a git URL."""

import shutil
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
import torch

from build_support import architectures
from support.processes import ROOT, run


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("9.0", ["9.0"]),
        ("7.5;8.6 8.9;9.0a", ["8.0", "9.0"]),
        ("12.0+PTX", ["8.0", "12.0", "8.0 PTX"]),
        ("Hopper", ["8.0", "9.0", "8.0 PTX"]),
    ],
)
def test_architecture_lists(text, names):
    assert architectures.parse(text).names == names


@pytest.mark.parametrize("text", ["sm_90", "7.5"])
def test_wrong_architecture_lists(text):
    with pytest.raises(SystemExit, match=f"TORCH_CUDA_ARCH_LIST='{text}'"):
        architectures.parse(text)


# These builds test the packaging alone, and optimising would take most of their time.
QUICK_BUILD = {"TORCH_CUDA_ARCH_LIST": "9.0", "CXXFLAGS": "-O0"}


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


def install_and_run(python, source):
    run(python, "-m", "pip", "install", "--no-deps", source, env=QUICK_BUILD)
    bare = {"PATH": "", "PYTHONPATH": ""}  # no compiler is in reach
    assert run(python, "-c", "import triton", env=bare, check=False).returncode != 0
    output = run(python, "-m", "gemscopy", env=bare, cwd=python.parent).stdout
    assert output.count("equals aten") == 11
    return output


@pytest.mark.packages
def test_wheel(tmp_path, new_python):
    default = {"TORCH_CUDA_ARCH_LIST": "", "CUDA_VISIBLE_DEVICES": ""}
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT, env=default)
    (wheel,) = tmp_path.glob("*.whl")
    assert wheel.stat().st_size <= 30e6
    with zipfile.ZipFile(wheel) as archive:
        (metadata,) = (archive.read(name).decode() for name in archive.namelist() if name.endswith("METADATA"))
        assert {"gemscopy/cmake/gemscopyConfig.cmake", "gemscopy/include/gemscopy/gemscopy.h"} < set(archive.namelist())
    series = ".".join(torch.__version__.split(".")[:2])
    assert [line for line in metadata.splitlines() if line.startswith("Requires-Dist")] == [
        f"Requires-Dist: torch=={series}.*"
    ]
    assert "8.0, 9.0, 10.0, 12.0, 8.0 PTX" in install_and_run(new_python, wheel)


@pytest.mark.packages
def test_the_files_of_the_sdist_from_a_git_url(tmp_path, new_python):
    """One build shows that the sdist lacks nothing and that a git URL works. It is spared compiling the kernels."""
    run(sys.executable, "-m", "build", "--sdist", "--outdir", tmp_path, ROOT)
    (sdist,) = tmp_path.glob("*.tar.gz")
    shutil.unpack_archive(sdist, tmp_path)
    repository = tmp_path / sdist.name.removesuffix(".tar.gz")
    shutil.copytree(ROOT / "build" / "kernels", repository / "build" / "kernels")
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init"], ["add", "--force", "."], ["commit", "--no-gpg-sign", "--message", "sdist"]):
        run(*git, *command)
    assert "GPU architectures: 9.0" in install_and_run(new_python, f"git+file://{repository}")
