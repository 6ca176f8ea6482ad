"""The planner under ASan and UBSan."""

import pytest

from aot_kernels.compiler.cpp_tables import write_planner_table
from support.processes import COMPILER, ROOT, run


@pytest.mark.slow
def test_planner_under_sanitizers(tmp_path):
    write_planner_table(tmp_path)
    sources = [
        ROOT / "tests/plan/planner_under_sanitizers.cpp",
        tmp_path / "variant_table.cpp",
        *(source for layer in ("layout", "plan") for source in (ROOT / "csrc" / layer).rglob("*.cpp")),
    ]
    sanitizers = ["-O1", "-g1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-D_GLIBCXX_ASSERTIONS"]
    compiler = [*COMPILER, *sanitizers, f"-I{ROOT / 'csrc'}", f"-I{tmp_path}"]
    # Most of the time would go into reading this header again for each source.
    (tmp_path / "common.h").write_text('#include "plan/job.h"\n')
    run(*compiler, "-x", "c++-header", tmp_path / "common.h", "-o", tmp_path / "common.h.gch")
    run(*compiler, "-include", tmp_path / "common.h", *sources, "-o", tmp_path / "planner")
    assert "copies cut" in run(tmp_path / "planner").stdout
