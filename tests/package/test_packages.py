"""The build's choices, and installs into a new environment: of a wheel, and of an sdist's files from a git URL."""

import json
import re
import shutil
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
import torch

from build_support import architectures, native
from build_support.torch_install import torch_in
from support.processes import ROOT, run


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("9.0", ["9.0"]),
        ("7.5;8.6 8.9;9.0a", ["8.0", "9.0"]),
        ("12.0+PTX", ["8.0", "12.0", "8.0 PTX"]),
        ("Hopper", ["8.0", "9.0", "8.0 PTX"]),
        ("Ampere+Tegra", ["8.7"]),
        ("10.3a;12.1", ["10.0", "12.0"]),
        ("native;9.0", ["9.0", "12.0"]),
    ],
)
def test_architecture_lists(monkeypatch, text, names):
    monkeypatch.setattr(architectures, "present_capabilities", lambda: [121])
    assert architectures.parse(text).names == names


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("11.0", "11.0.*get the 8.0 PTX"),
        ("Blackwell+Tegra", "11.0"),
        ("Turing", "7.5.*fall back"),
        ("7.0", "7.0.*fall back"),
    ],
)
def test_what_has_no_cubin_is_skipped_with_a_message(capsys, text, message):
    assert architectures.parse(text).names == ["8.0", "8.0 PTX"]
    assert re.search(f"skipping compute capability {message}", capsys.readouterr().out)


def test_every_name_of_torchs_is_known():
    source = (Path(torch.__file__).parent / "utils" / "cpp_extension.py").read_text()
    names = re.findall(r"\('([A-Z][\w+]+)', '\d+\.\d", source)
    assert "Hopper" in names and all(architectures.parse(name).cubins for name in names)


def test_only_tested_tritons_build():
    pins = re.findall(r"triton==(\S+)\.\*; python_version", (ROOT / "pyproject.toml").read_text())
    assert tuple(pins) == native.TRITONS
    native.check_triton("3.9.1")
    with pytest.raises(SystemExit, match=r"but this is 3\.7\.0"):
        native.check_triton("3.7.0")


@pytest.mark.parametrize(("hip", "is_rocm"), [("None", False), ("'7.1'", True)])
def test_a_rocm_build_is_told_apart(tmp_path, hip, is_rocm):
    (tmp_path / "version.py").write_text(f"__version__ = '2.11.0'\nhip: str | None = {hip}")
    assert torch_in(tmp_path).is_rocm == is_rocm


@pytest.mark.parametrize("text", ["sm_90", "Hoper"])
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
    run(python, "-m", "pip", "install", "--no-deps", "--no-cache-dir", source, env=QUICK_BUILD)
    bare = {"PATH": "", "PYTHONPATH": ""}  # no compiler is in reach
    assert run(python, "-c", "import triton", env=bare, check=False).returncode != 0
    output = run(python, "-m", "gemscopy", env=bare, cwd=python.parent).stdout
    assert output.count("equals aten") == 11
    program = python.parent.parent / "program.py"
    program.write_text("import sys, torch; print(sys.modules['gemscopy'].is_enabled())")
    for start, env in ((["-m", "gemscopy"], bare), ([], {**bare, "GEMSCOPY_ENABLE": "1"})):
        assert run(python, *start, program, env=env, cwd=python.parent).stdout == "True\n"
    return output


@pytest.mark.packages
def test_a_wheel_and_uv(tmp_path, new_python):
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

    # In this test, since two builds cannot share the checkout. A folder stands in for the environment, which is in use.
    safely = "pip", "install", "--no-build-isolation", "--no-deps", "--no-cache", "--python", sys.executable
    run(sys.executable, "-m", "uv", *safely, "--target", tmp_path / "site", ROOT, env=default)
    assert not (tmp_path / "site" / "torch").exists()
    assert json.loads((tmp_path / "site" / "gemscopy" / "build.json").read_text())["torch"] == torch.__version__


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
