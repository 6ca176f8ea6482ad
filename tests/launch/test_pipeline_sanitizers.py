"""The pipeline and its helpers under ThreadSanitizer, and under ASan and UBSan, on the stand-in driver."""

import platform

import pytest

from aot_kernels.compiler.cpp_tables import write_planner_table
from support.links import build_stand_in
from support.processes import COMPILER, ROOT, run

SOURCES = [
    "cpu/*",
    "launch/driver",
    "launch/link",
    "launch/pipeline",
    "layout/blocks",
    "layout/host_device_copy",
    "layout/layout",
]


@pytest.mark.slow
@pytest.mark.parametrize("sanitizer", ["thread", "address,undefined"])
def test_pipeline_under_sanitizers(tmp_path, sanitizer):
    write_planner_table(tmp_path)
    flags = ["-O1", "-g", "-pthread", f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all", "-D_GLIBCXX_ASSERTIONS"]
    sources = [path for name in SOURCES for path in (ROOT / "csrc").glob(f"{name}.cpp")]
    program, driver = tmp_path / "pipeline", tmp_path / "stand_in.so"
    build_stand_in(driver, *flags)
    main = ROOT / "tests/launch/pipeline_under_sanitizers.cpp"
    run(*COMPILER, *flags, f"-I{ROOT / 'csrc'}", f"-I{tmp_path}", main, *sources, "-ldl", "-o", program)
    # ThreadSanitizer needs address ranges that a newer kernel's randomisation may take. Containers forbid setarch.
    unrandomised = ["setarch", platform.machine(), "--addr-no-randomize"]
    prefix = unrandomised if run(*unrandomised, "true", check=False).returncode == 0 else []
    for holds in "01":
        done = run(*prefix, program, driver, tmp_path / "roots", env={"STAND_IN_HOLDS": holds})
        assert "helpers copied" in done.stdout
