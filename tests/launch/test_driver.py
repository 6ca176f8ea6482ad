"""The launcher against a stand-in driver, on CPU tensors that pass for those of a GPU."""

import json
from dataclasses import dataclass

import pytest

from aot_kernels.compiler.variants import VARIANTS
from gemscopy._native import build_record
from gemscopy._testing import THRESHOLDS
from support.links import BUILT_ARCH, build_stand_in
from support.processes import COMPILER, python, run

BUILT = build_record()["architectures"]

# Each argument is a thread, as "GPU" or "GPU:the context that it starts in".
THREE_CALLS = """
    import ctypes, json, sys, threading, torch, gemscopy
    driver = ctypes.CDLL("libcuda.so.1")
    def calls(gpu, context=None):
        gemscopy._C.testing.substitute(cpu_as_gpu=gpu)
        if context:
            driver.cuCtxSetCurrent(ctypes.c_void_p(context))
        x = torch.arange(8.0)
        for call, expected in (
            (lambda: gemscopy.copy_(-x, x), x),
            (lambda: gemscopy.fill_(-x, 2), x * 0 + 2),
            (lambda: gemscopy.split_with_sizes_copy(x, [3, 5])[1], x[3:]),
        ):
            try:
                outcomes.append("right" if torch.equal(call(), expected) else "not run")
            except torch.AcceleratorError as error:
                outcomes.append(str(error))
        context = ctypes.c_void_p()
        driver.cuCtxGetCurrent(ctypes.byref(context))
        contexts.append(context.value)
    outcomes, contexts = [], []
    for argument in sys.argv[1:]:
        thread = threading.Thread(target=calls, args=[int(word) for word in argument.split(":")])
        thread.start()
        thread.join()
    print(json.dumps([outcomes, contexts, gemscopy.stats()]))
"""


@dataclass
class Run:
    outcomes: list
    contexts: list  # that each thread was left in
    stats: dict
    log: list
    warnings: str


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    build_stand_in(folder / "libcuda.so.1")

    def run_on(*threads, source=THREE_CALLS, **settings):
        settings = {"ARCH_0": BUILT_ARCH, "ARCH_1": BUILT_ARCH, **settings}
        env = {"LD_LIBRARY_PATH": str(folder), **{f"STAND_IN_{name}": str(value) for name, value in settings.items()}}
        done = python(source, *threads, env=env)
        *log, last = done.stdout.splitlines()
        return Run(*json.loads(last), log, done.stderr)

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
    done = stand_in(0, 0, **settings)
    assert done.outcomes == ["right"] * 6
    assert done.stats["launches"] == 0 and list(done.stats["fallbacks"]) == [reason]
    assert done.warnings.count("cannot load gemscopy_") == (reason == "load_failed")


def test_a_variant_that_failed_to_load_is_not_tried_again(stand_in):
    assert stand_in(0, 0, 0, LOAD_ERROR=200).log == stand_in(0, LOAD_ERROR=200).log != []


def test_a_cast_in_place_launches_nothing_until_all_its_kernels_have_loaded(stand_in):
    """Or aten would cast the first pieces a second time. The last piece here has a tail, and needs another variant."""
    source = """
        import json, os, re, torch, gemscopy
        gemscopy._C.testing.substitute(cpu_as_gpu=0)
        x = torch.empty(3, 2**26 + 2**25 + 4)[:, :-3]
        x[0, 0] = 7
        kernels = re.findall(r"gemscopy_\\w+", gemscopy.explain(x.view(torch.int32), x))
        os.environ["STAND_IN_GOOD_KERNEL"] = kernels[0]
        first = gemscopy.copy_(x.view(torch.int32), x)[0, 0].item()
        print(json.dumps([[first, len(set(kernels))], [], gemscopy.stats()]))
    """
    done = stand_in(source=source, LOAD_ERROR=200)
    assert "launch in context 1" not in done.log
    assert done.outcomes == [7, 2] and done.stats["launches"] == 0


def test_a_missing_driver_library_falls_back(tmp_path):
    (tmp_path / "empty.cpp").touch()
    run(*COMPILER, "-shared", tmp_path / "empty.cpp", "-o", tmp_path / "libcuda.so.1")
    source = """
        import torch, gemscopy
        gemscopy._C.testing.substitute(cpu_as_gpu=0)
        print(gemscopy.zero(torch.ones(1)), gemscopy.stats())
    """
    for env in ({"LD_LIBRARY_PATH": str(tmp_path)}, {"CUDA_VISIBLE_DEVICES": ""}):
        output = python(source, env=env).stdout
        assert "tensor([0.])" in output and "'no_driver': 1" in output


def test_a_failed_launch_is_an_accelerator_error(stand_in):
    done = stand_in(0, LAUNCH_ERROR=719)
    assert all("cannot launch gemscopy_" in error and "CUDA error 719" in error for error in done.outcomes)
    assert done.stats["launches"] == 0


def test_two_gpus_share_a_library_and_each_load_it_once(stand_in):
    done = stand_in(0, 1, 0)
    first, second = ["read a library in context 1", "load cubin in context 1"], ["load cubin in context 2"]
    launches = [[f"launch in context {context}"] * 3 for context in (1, 2, 1)]
    assert done.log == first * len(VARIANTS) + launches[0] + second * len(VARIANTS) + launches[1] + launches[2]
    assert done.stats["launches"] == 9 and not done.stats["fallbacks"]


@pytest.mark.parametrize(
    ("thread", "launched_in", "left_in"),
    [("0", 1, 1), ("1", 2, None), ("0:71", 71, 71), ("1:71", 2, 71)],
    ids=["new thread", "new thread, other gpu", "other context", "context of another gpu"],
)
def test_launches_are_in_the_context_that_torch_would_use(stand_in, thread, launched_in, left_in):
    done = stand_in(thread)
    assert done.log.count(f"launch in context {launched_in}") == 3 and done.contexts == [left_in]


def test_the_planner_is_given_the_sm_count_the_cache_size_and_the_bandwidth(stand_in):
    source = """
        import json, torch, gemscopy
        gemscopy._C.testing.substitute(cpu_as_gpu=0)
        print(json.dumps([[], [], gemscopy._C.testing.thresholds(torch.device("cpu"))]))
    """
    by_arch = {"atomic_sum.widest_atomic_bytes": 16}  # the stand-in's is one of the build's
    assert stand_in(source=source).stats | by_arch == THRESHOLDS
    smaller = stand_in(source=source, SMS=66, CACHE_BYTES=5 * 2**20, MEMORY_BUS_BITS=1280).stats | by_arch
    moved = {name: THRESHOLDS[name] / value for name, value in smaller.items() if value != THRESHOLDS[name]}
    assert {round(factor, 9) for factor in moved.values()} == {2, 4, 10} and "copy.full_tile_run" not in moved
    assert (moved["copy.tiles_to_fill_gpu"], moved["remap.lead_bytes"]) == (2, 4)
    assert (moved["fill.uncached_bytes"], moved["indexed.slab_bytes"]) == pytest.approx((10, 10))
    assert stand_in(source=source, MEMORY_KILOHERTZ=0).stats | by_arch == THRESHOLDS


TUNING_FILES = {
    "\ufeff# mine\r\n\r\n Copy.Full_Tile_Run:50 \r\ncopy.full_tile_run = 4.8e1  # the last wins": None,
    "copy.full_tile_run = 48\ncopy.ful_tile_run = 1": "line 2: there is no threshold named 'copy.ful_tile_run'",
    "copy.full_tile_run = 48,5": "line 1: copy.full_tile_run needs one number",
    "\ncopy.full_tile_run = 0": "line 2: copy.full_tile_run must be from",
    None: "it cannot be read",
}


def test_a_tuning_file_is_used_whole_or_not_at_all(stand_in, tmp_path):
    for number, text in enumerate(filter(None, TUNING_FILES)):
        (tmp_path / str(number)).write_text(text)
    source = f"""
        import json, os, torch, gemscopy
        runs = []
        for number in range({len(TUNING_FILES)}):
            os.environ["GEMSCOPY_TUNING"] = f"{tmp_path}/{{number}}"
            gemscopy._C.testing.substitute(cpu_as_gpu=number)  # each GPU reads the file once
            runs.append(gemscopy._C.testing.thresholds(torch.device("cpu"))["copy.full_tile_run"])
        print(json.dumps([runs, [], {{}}]))
    """
    done = stand_in(source=source)
    assert done.outcomes == [THRESHOLDS["copy.full_tile_run"] if why else 48 for why in TUNING_FILES.values()]
    assert THRESHOLDS["copy.full_tile_run"] != 48 and done.warnings.count("ignoring GEMSCOPY_TUNING=") == 4
    assert all(why in done.warnings for why in filter(None, TUNING_FILES.values()))


@pytest.mark.parametrize("is_eager", [False, True])
def test_ptx_loads_on_first_use_unless_the_driver_is_eager(stand_in, is_eager):
    if "8.0 PTX" not in BUILT:
        pytest.skip("this build has no PTX")
    log = stand_in(0, ARCH_0=130, LOADING_MODE=1 if is_eager else 2).log
    assert log.count("load ptx in context 1") == (len(VARIANTS) if is_eager else 3)
    assert (log[log.index("launch in context 1") :] == ["launch in context 1"] * 3) == is_eager


@pytest.mark.parametrize(
    ("arch", "cubin"),
    [(86, "8.0"), (87, "8.7"), (89, "8.0"), (101, None), (103, "10.0"), (110, "11.0"), (121, "12.0"), (130, None)],
)
def test_which_image_a_gpu_gets(stand_in, arch, cubin):
    done = stand_in(0, ARCH_0=arch, VERSION=13040)
    if cubin in BUILT or "8.0 PTX" in BUILT:
        assert done.log[1] == f"load {'cubin' if cubin in BUILT else 'ptx'} in context 1"
    else:
        assert done.log == [] and list(done.stats["fallbacks"]) == ["no_code"]


def test_each_image_needs_the_driver_that_its_triton_calls_for(stand_in):
    for_cubins = {"3.6": 12010, "3.9": 13000}[build_record()["triton"].rpartition(".")[0]]
    assert stand_in(0, VERSION=for_cubins).stats["launches"] == 3
    assert list(stand_in(0, VERSION=for_cubins - 10).stats["fallbacks"]) == ["driver_too_old"]
    done = stand_in(0, ARCH_0=130, VERSION=12060)
    assert done.log == [] and list(done.stats["fallbacks"]) == ["driver_too_old" if "8.0 PTX" in BUILT else "no_code"]
