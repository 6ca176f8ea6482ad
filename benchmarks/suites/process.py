"""What needs a process of its own: the C++ call, the import, and first calls."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..harness.results import Benchmark, Result

HERE = Path(__file__).parent

STARTUP = """
import json, time, torch
start = time.perf_counter()
import gemscopy
figures = {"import_ms": (time.perf_counter() - start) * 1e3, "import_initialises_cuda": torch.cuda.is_initialized()}
x = torch.randn(1024, 1030, device="cuda").half()
first_calls, extra_bytes = [], 0
for src, dtype in ((x, x.dtype), (x.T, x.dtype), (x[:, 1:], x.dtype), (x.T, torch.int8), (x, torch.float32)):
    dst = torch.empty(src.shape, dtype=dtype, device="cuda")
    torch.cuda.synchronize()
    torch.cuda.reset_peak_memory_stats()
    start = time.perf_counter()
    gemscopy.copy_(dst, src)
    torch.cuda.synchronize()
    first_calls.append((time.perf_counter() - start) * 1e3)
    extra_bytes += torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated()
print(json.dumps({**figures, "slowest_first_call_ms": max(first_calls), "temporary_device_bytes": extra_bytes}))
"""


def _output(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True).stdout


def startup_figures() -> dict[str, object]:
    figures: dict[str, object] = json.loads(_output(sys.executable, "-c", STARTUP))
    return figures


def time_cpp_call() -> Result:
    package = _output(sys.executable, "-m", "gemscopy", "--cmake-dir").strip()
    with tempfile.TemporaryDirectory() as build:
        _output("cmake", "-S", HERE / "cpp", "-B", build, f"-Dgemscopy_DIR={package}", "-DCMAKE_BUILD_TYPE=Release")
        _output("cmake", "--build", build)
        return Result("host time", "C++ copy_", json.loads(_output(Path(build, "host_time"))))


def benchmarks() -> Iterator[Benchmark]:
    yield Benchmark("host time", "C++ copy_", time_cpp_call)
