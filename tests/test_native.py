"""The planner under ASan and UBSan."""

import pytest

from aot_kernels.cpp_tables import write_planner_table
from support.processes import COMPILER, ROOT, run

NATIVE = ROOT / "tests" / "native"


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
