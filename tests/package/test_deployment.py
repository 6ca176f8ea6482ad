"""C++ programs without Python, and forked workers."""

import re
import shutil
import sys
from pathlib import Path

import pytest
import torch

import gemscopy
from support.processes import ROOT, python, run
from support.programs import Everything

HAS_GPU = torch.cuda.is_available()


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """Built with --as-needed, from a package whose path has a space, and with CMake barred from finding CUDA."""
    if shutil.which("cmake") is None:
        pytest.skip("needs cmake")
    build = tmp_path_factory.mktemp("examples")
    package = run(sys.executable, "-m", "gemscopy", "--cmake-dir").stdout.strip()
    moved = tmp_path_factory.mktemp("site") / "a space"
    shutil.copytree(Path(package).parent, moved / "gemscopy")
    (moved / "torch").symlink_to(Path(torch.__file__).parent)
    options = [
        f"-Dgemscopy_DIR={moved / 'gemscopy' / 'cmake'}",
        f"-DGEMSCOPY_PYTHON={sys.executable}",
        "-DCMAKE_EXE_LINKER_FLAGS=-Wl,--as-needed",
    ]
    options += [
        "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror",
        *(f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("CUDA", "CUDAToolkit")),
    ]
    run("cmake", "-S", ROOT / "examples" / "cpp", "-B", build, *options)
    run("cmake", "--build", build, "--parallel", "2")
    assert not any("cuda_runtime" in path.read_text() for path in build.rglob("*.o.d"))
    return build


def run_without_python(*command, **env):
    done = run(*command, env={"LD_DEBUG": "files", **env})
    assert "libgemscopy.so" in done.stderr and not re.search("libpython|libtorch_python", done.stderr)
    return done.stdout


@pytest.mark.slow
def test_cpp_calls(examples):
    output = run_without_python(examples / "call_ops")
    launches, overridden = map(int, re.search(r"launches: (\d+), and (\d+)", output).groups())
    assert output.count("equals aten") == 13 and (launches > 10, overridden > 0) == (HAS_GPU, HAS_GPU)


@pytest.mark.slow
def test_cpp_runs_a_saved_model(examples, tmp_path):
    shutil.copy(ROOT / "tests" / "saved_models" / "0.1.0" / "scripted.pt", tmp_path / "model.pt")
    includes = [f"-I{Path(gemscopy.__file__).parent / 'include'}", f"-I{Path(torch.__file__).parent / 'include'}"]
    source, reporter = ROOT / "tests" / "package" / "report_at_exit.cpp", tmp_path / "report.so"
    run("c++", "-std=c++20", "-shared", "-fPIC", *includes, source, "-o", reporter)
    output = run_without_python(examples / "run_model", tmp_path / "model.pt", LD_PRELOAD=str(reporter))
    total, launches, reasons = re.search(r": (\S+)\nlaunches: (\d+), fallbacks:(.*)", output).groups()
    assert float(total) == Everything()(torch.arange(48.0).view(6, 8)).sum()
    assert (int(launches) > 20, reasons) == ((True, "") if HAS_GPU else (False, " not_cuda"))


def test_forked_dataloader_workers():
    python("""
        import torch, gemscopy
        device = "cuda" if torch.cuda.is_available() else "cpu"
        samples = list(torch.arange(24.0).view(8, 3))
        for _ in range(2):  # before and after this process has used the GPU
            loader = torch.utils.data.DataLoader(
                samples, 4, num_workers=2, collate_fn=gemscopy.stack, multiprocessing_context="fork"
            )
            batches = [batch.to(device) for batch in loader]
            assert gemscopy.cat(batches).flatten().tolist() == list(range(24))
        assert (gemscopy.stats()["launches"] > 0) == (device == "cuda")
    """)
