"""What the build makes of its settings."""

import re
import sys
from pathlib import Path

import pytest
import torch

from build_support import architectures, native
from build_support.torch_install import SUPPORTED, build_tag_for, requirement_for, torch_in
from support.processes import ROOT, run


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("9.0", ["9.0"]),
        ("7.5;8.6 8.9;9.0a", ["8.0", "9.0"]),
        ("12.0+PTX", ["8.0", "12.0", "8.0 PTX"]),
        ("Hopper", ["8.0", "9.0", "8.0 PTX"]),
        ("Ampere+Tegra", ["8.7"]),
        ("Blackwell+Tegra", ["11.0"]),
        (architectures.EVERY_ONE, ["8.0", "8.7", "9.0", "10.0", "11.0", "12.0", "8.0 PTX"]),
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
        ("10.1", "10.1.*get the 8.0 PTX"),
        ("13.0", "13.0.*get the 8.0 PTX"),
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


@pytest.mark.parametrize(
    ("series", "requirement", "tag"),
    [
        (SUPPORTED, "torch>=2.11,<2.17", None),
        (["2.13"], "torch==2.13.*", "0_torch2.13"),
        (["2.11", "2.13", "2.14"], "torch>=2.11,<2.15,!=2.12.*", "0_torch2.11_2.13_2.14"),
    ],
)
def test_a_wheel_requires_and_names_the_torches_that_it_holds(series, requirement, tag):
    assert (requirement_for(series), build_tag_for(series)) == (requirement, tag)


@pytest.mark.parametrize(
    ("words", "outcome"), [(["2.16", "2.11.0, torch-2.13"], "['2.11', '2.13', '2.16']"), (["2.9"], "but is '2.9'")]
)
def test_versions_as_they_are_typed(words, outcome):
    source = "from build_support.wheel.options import parse_arguments; print(parse_arguments().torch)"
    done = run(sys.executable, "-c", source, "--torch", *words, cwd=ROOT, check=False)
    assert outcome in done.stdout + done.stderr
