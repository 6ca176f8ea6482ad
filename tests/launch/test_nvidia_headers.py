"""What csrc/launch/ transcribes from CUDA, against NVIDIA's own headers."""

import re
from importlib.metadata import PackageNotFoundError, distribution

import pytest

from support.processes import COMPILER, ROOT, run

LAUNCH = ROOT / "csrc/launch"


def include_folder(package, header):
    try:
        return next(path.locate().parent for path in distribution(package).files if path.name == header)
    except PackageNotFoundError:
        pytest.skip(f"needs {package}, which comes with a build of torch for CUDA 13")


def compile_checks(tmp_path, extra):
    folders = [ROOT / "csrc", include_folder("nvidia-cuda-runtime", "cuda.h")]
    folders += [include_folder("nvidia-cuda-cupti", "cupti.h"), include_folder("triton", "cuda.h")]  # for crt/
    (tmp_path / "more_checks.h").write_text(extra)
    flags = [f"-I{folder}" for folder in (*folders, tmp_path)]
    return run(*COMPILER, "-fsyntax-only", *flags, ROOT / "tests/launch/against_nvidia_headers.cpp", check=False)


def test_structs_constants_and_signatures_are_nvidias(tmp_path):
    functions = re.findall(r'find\(found\.(\w+), "(\w+)"\)', (LAUNCH / "driver.cpp").read_text())
    header = (LAUNCH / "driver.h").read_text()
    assert len(functions) == header.count("Result (*")
    checks = "".join(f"static_assert(are_called_alike(Driver{{}}.{ours}, &{theirs}));\n" for ours, theirs in functions)
    done = compile_checks(tmp_path, checks)
    assert done.returncode == 0, done.stderr
    constants = set(re.findall(r"\b(k[A-Z]\w+)(?:\[\])? = ", header + (LAUNCH / "cupti.h").read_text())) - {"kOldest"}
    assert constants <= set(re.findall(r"\w+", (ROOT / "tests/launch/against_nvidia_headers.cpp").read_text()))


def test_a_wrong_signature_is_found(tmp_path):
    done = compile_checks(tmp_path, "static_assert(are_called_alike(Driver{}.copy_flat, &cuMemsetD32Async));")
    assert "static assertion failed" in done.stderr
