"""The planner under ASan and UBSan, and the launcher against a stand-in driver."""

import json
import os
import sys

import pytest

from aot_kernels.cpp_tables import write_planner_table
from gemscopy._native import build_record
from support.processes import ROOT, python, run

NATIVE = ROOT / "tests" / "native"
COMPILER = [os.environ.get("CXX", "c++"), "-std=c++20", "-Wall", "-Wextra", "-Werror"]
BUILT = build_record()["architectures"]
BUILT_ARCH = BUILT[0].replace(".", "")


@pytest.mark.slow
def test_planner_under_sanitizers(tmp_path):
    write_planner_table(tmp_path)
    sources = [
        NATIVE / "planner_under_sanitizers.cpp",
        tmp_path / "variant_table.cpp",
        *(ROOT / "csrc" / "plan").glob("*.cpp"),
    ]
    sanitizers = ["-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-D_GLIBCXX_ASSERTIONS"]
    run(*COMPILER, *sanitizers, f"-I{ROOT / 'csrc'}", f"-I{tmp_path}", *sources, "-o", tmp_path / "planner")
    assert "copies cut" in run(tmp_path / "planner").stdout


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    """Runs copies and fills on CPU tensors that pass for those of the given GPUs. Returns the outcomes and the log."""
    folder = tmp_path_factory.mktemp("driver")
    run(*COMPILER, "-shared", "-fPIC", NATIVE / "stand_in_driver.cpp", "-o", folder / "libcuda.so.1")
    source = """
        import ctypes, json, sys, threading, torch, gemscopy
        def calls(gpu):
            gemscopy._C.set_cpu_as_gpu(gpu)
            x = torch.arange(8.0)
            for call, expected in (
                (lambda: gemscopy.copy_(-x, x), x),
                (lambda: gemscopy.fill_(-x, 2), x * 0 + 2),
                (lambda: gemscopy.split_with_sizes_copy(x, [3, 5])[1], x[3:]),
            ):
                try:
                    outcomes.append("right" if torch.equal(call(), expected) else "not run")
                except RuntimeError as error:
                    outcomes.append(str(error))
            context = ctypes.c_void_p()
            ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(context))
            outcomes.append(f"context {context.value}")
        outcomes = []
        for gpu in sys.argv[1:]:
            thread = threading.Thread(target=calls, args=[int(gpu)])
            thread.start()
            thread.join()
        print(json.dumps([outcomes, gemscopy.stats()]))
    """

    def run_on(*gpus, **settings):
        settings = {"LOG": 1, "ARCH_0": BUILT_ARCH, "ARCH_1": BUILT_ARCH, **settings}
        env = {"LD_LIBRARY_PATH": str(folder), **{f"STAND_IN_{name}": str(value) for name, value in settings.items()}}
        done = python(source, *gpus, env=env)
        *log, last = done.stdout.splitlines()
        return *json.loads(last), log, done.stderr

    return run_on


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"INIT_ERROR": 100}, "no_driver"),
        ({"VERSION": 12000}, "driver_too_old"),
        ({"ARCH_0": 75}, "no_code"),
        ({"LOAD_ERROR": 200}, "load_failed"),
    ],
)
def test_faults_fall_back(stand_in, settings, reason):
    outcomes, stats, _, warnings = stand_in(0, **settings)
    assert outcomes == ["right"] * 3 + ["context None"]
    assert stats["launches"] == 0 and list(stats["fallbacks"]) == [reason]
    assert warnings.count("cannot load gemscopy_") == (reason == "load_failed")


def test_a_missing_driver_library_falls_back(tmp_path):
    (tmp_path / "empty.cpp").touch()
    run(*COMPILER, "-shared", tmp_path / "empty.cpp", "-o", tmp_path / "libcuda.so.1")
    source = (
        "import torch, gemscopy; gemscopy._C.set_cpu_as_gpu(0); print(gemscopy.zero(torch.ones(1)), gemscopy.stats())"
    )
    for env in ({"LD_LIBRARY_PATH": str(tmp_path)}, {"CUDA_VISIBLE_DEVICES": ""}):
        output = run(sys.executable, "-c", source, env=env).stdout
        assert "tensor([0.])" in output and "'no_driver': 1" in output


def test_a_failed_launch_is_a_clear_error(stand_in):
    outcomes, stats, _, _ = stand_in(0, LAUNCH_ERROR=719)
    assert all("cannot launch gemscopy_" in error and "CUDA error 719" in error for error in outcomes[:3])
    assert outcomes[3] == "context None" and stats["launches"] == 0


def test_two_gpus_each_load_a_kernel_once_in_their_own_context(stand_in):
    outcomes, stats, log, _ = stand_in(0, 1, 0)
    first_use = [line for gpu in (0, 1) for line in [f"load cubin on {gpu}", f"launch on {gpu}"] * 3]
    assert log == first_use + ["launch on 0"] * 3
    assert outcomes.count("context None") == 3 and stats["launches"] == 9 and not stats["fallbacks"]


@pytest.mark.parametrize("arch", [86, 103, 130])
def test_gpus_without_a_cubin_of_their_own(stand_in, arch):
    _, stats, log, _ = stand_in(0, ARCH_0=arch)
    if arch == 86 and "8.0" in BUILT:
        assert log[0] == "load cubin on 0"
    elif "8.0 PTX" in BUILT:
        assert log[0] == "load ptx on 0"
    else:
        assert log == [] and list(stats["fallbacks"]) == ["no_code"]
