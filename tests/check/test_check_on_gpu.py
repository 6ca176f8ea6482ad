"""The unchanged command on a GPU, with faults put into the kernels' code."""

import json
import re
import sys
from pathlib import Path

import pytest

from aot_kernels.compiler.cubins import compile_variant
from aot_kernels.compiler.variants import VARIANTS
from gemscopy._native import PACKAGE
from support.processes import COMPILER, ROOT, run

# By the start of a variant's name: what goes before its first instruction.
FAULTS = {
    "gemscopy_interleave_b32": "{ .reg .b32 id; .reg .pred p; mov.u32 id, %tid.x; setp.eq.u32 p, id, 5; @p ret; }",
    "gemscopy_windows": "nanosleep.u32 1000000;",
    "gemscopy_fill_b8_rank30": "trap;",
}


def preloadable_faults(folder):
    """A library that stands before ours of the kernels, and swaps some of its images."""
    swaps = []
    for index, variant in enumerate(VARIANTS):
        for fault in (fault for start, fault in FAULTS.items() if variant.name.startswith(start)):
            compiled = compile_variant(variant, 80)
            head, first, rest = re.split(r"(?m)^(\s+(?:ld|mov)\.)", compiled.asm["ptx"], maxsplit=1)
            swaps.append(f'{{{index}, {{R"ptx({head}{fault}\n{first}{rest})ptx", {compiled.metadata.shared}}}}}')
    (folder / "swaps.inc").write_text(",\n".join(swaps))
    defines = f'-DKERNELS="{PACKAGE / "lib" / "libgemscopy_kernels.so"}"', f"-DVARIANTS={len(VARIANTS)}"
    source, library = Path(__file__).with_name("swapped_images.cpp"), folder / "faults.so"
    run(*COMPILER, "-shared", "-fPIC", f"-I{ROOT / 'csrc'}", f"-I{folder}", *defines, source, "-o", library, "-ldl")
    return library


@pytest.mark.gpu
@pytest.mark.slow
def test_the_verdict_names_a_wrong_a_slow_and_a_crashing_kernel(tmp_path):
    command = sys.executable, "-m", "gemscopy", "--check-out", tmp_path / "out.json"
    done = run(*command, env={"LD_PRELOAD": str(preloadable_faults(tmp_path))}, check=False)
    print(done.stdout)
    saved = json.loads((tmp_path / "out.json").read_text())
    assert done.returncode == 1 and saved["gpu"]["driver"] and "im2col" in saved["slower"]
    assert re.search(r"\ncat differs from aten in .* on gemscopy_interleave_b32", done.stdout)
    assert re.search(r"\nfill_ crashed in .* on gemscopy_fill_b8_rank30", done.stdout)
    assert "\nim2col is slower than aten" in done.stdout
    assert {"cat", "fill_", "im2col"} <= set(saved["exclude"])
    for fault in saved["faults"]:
        assert fault["status"] == "crashed" or any("interleave_b32" in kernel for kernel in fault["kernels"]), fault
