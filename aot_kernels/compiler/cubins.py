"""Compiles variants to cubins with Triton's ahead-of-time compiler, and checks what comes out."""

import hashlib
import importlib.metadata
import json
import multiprocessing
import os
import re
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import triton
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia import compiler as nvidia
from triton.backends.nvidia.compiler import CUDABackend
from triton.compiler import ASTSource

from ..kernels.ptx import TABLE_SYMBOL
from .arguments import SCRATCH_POINTERS
from .variants import Variant

TRITONS_ASSEMBLER = nvidia.get_ptxas
# Without `debug`, Triton drops asserts. With fusion, a product and a sum would round once where aten rounds twice.
OPTIONS = {"num_stages": 1, "debug": True, "sanitize_overflow": False, "enable_fp_fusion": False}
# For each thread, so that an SM holds four programs. That gains more than the few spills cost.
MOST_REGISTERS = {"atomic_sum_staged": 64}


@dataclass(frozen=True)
class Image:
    """One variant for one architecture, and the files that it leaves in `directory`."""

    variant: Variant
    arch: int
    directory: Path

    def path(self, suffix: str) -> Path:
        return self.directory / f"sm_{self.arch}" / f"{self.variant.name}.{suffix}"

    def record(self) -> dict[str, Any]:
        path = self.path("json")
        return json.loads(path.read_text()) if path.exists() else {}

    def fingerprint(self) -> str:
        variant = self.variant
        signature = variant, variant.fields, variant.constants(self.arch)
        sources = [Path(__file__).with_name(name).read_text() for name in ("cubins.py", "vector_type.py")]
        inputs = signature, variant.kernel.cache_key, triton.__version__, sources
        return hashlib.sha256(repr(inputs).encode()).hexdigest()


def widen_table(ptx: str, variant: Variant) -> str:
    """See Note [Table argument]."""
    first = f"{variant.name}_param_0"
    ptx = re.sub(rf"\.param \.[ub]64 {first}\b", f".param .align 8 .b8 {first}[{variant.table_bytes}]", ptx)
    return ptx.replace(TABLE_SYMBOL.value, first)


def parameter_places(ptx: str) -> list[tuple[int, int]]:
    """The offset and size of each parameter, as the driver lays them out."""
    header = ptx[ptx.index(".entry") :].partition(")")[0]
    places, end = [], 0
    for align, bits, count in re.findall(r"\.param (?:\.align (\d+) )?\.[a-z](\d+) [^,\[]*(?:\[(\d+)\])?", header):
        offset = end + -end % int(align or int(bits) // 8)
        places.append((offset, int(bits) // 8 * int(count or 1)))
        end = sum(places[-1])
    return places


def widest_access(ptx: str, instruction: str) -> int:
    accesses = re.findall(rf"\b{instruction}\.global[\w.:]*?(?:\.v(\d))?\.[bufs](\d+)\s", ptx)
    return max((int(count or 1) * int(bits) // 8 for count, bits in accesses), default=0)


def check_ptx(ptx: str, variant: Variant) -> None:
    """Raises unless the kernel takes what the launcher passes, and moves data as wide as promised."""
    found, expected = parameter_places(ptx), [place for field in variant.fields for place in field.places]
    if found[:-SCRATCH_POINTERS] != expected:
        raise ValueError(f"its parameters have (offset, size) {found}, but the launcher passes {expected}")
    access = widest_access(ptx, "ld"), widest_access(ptx, "st")
    if access != variant.promised_access:
        raise ValueError(f"its widest (load, store) is {access} bytes, not {variant.promised_access}")


def target_of(arch: int) -> str:
    """Triton's own targets fit one GPU only. 9.0 has no later kin, and keeps its own."""
    return "sm_90a" if arch == 90 else f"sm_{arch}"


def assembler_for(arch: int) -> Any:
    """Triton's own, unless that is too old for Thor."""
    own = TRITONS_ASSEMBLER(arch)
    if arch != 110 or int(own.version.partition(".")[0]) >= 13:
        return own
    path = importlib.metadata.distribution("nvidia-cuda-nvcc").locate_file("nvidia/cu13/bin/ptxas")
    return triton.knobs.NvidiaTool.from_path(str(path))


def oldest_drivers(ptx: str, assembler_version: str) -> dict[str, int]:
    """As cuDriverGetVersion gives them. A cubin needs its assembler's major version, and PTX that of its own ISA."""
    major, minor = map(int, re.findall(r"\.version (\d+)\.(\d+)", ptx)[0])
    skipped = major == 8 and minor >= 6  # ISA 8.5 served both CUDA 12.5 and 12.6, and 8.6 the unreleased 12.7
    return {
        "cubin_driver": 1000 * int(assembler_version.partition(".")[0]),
        "ptx_driver": 1000 * (major + 4) + 10 * (minor + skipped),
    }


def compile_variant(variant: Variant, arch: int) -> Any:
    make_ptx = CUDABackend.make_ptx

    def make_final_ptx(*arguments: Any) -> str:
        ptx: str = make_ptx(*arguments)
        return widen_table(ptx, variant) if variant.table_bytes else ptx

    kernel = triton.jit(variant.kernel.fn, repr=lambda _: variant.name)
    constants = variant.constants(arch)
    signature = {**{field.name: field.triton_type for field in variant.fields}, **dict.fromkeys(constants, "constexpr")}
    # Triton's cache knows neither the name nor the edited PTX, so it must start empty.
    with (
        tempfile.TemporaryDirectory() as cache,
        mock.patch.dict(os.environ, TRITON_CACHE_DIR=cache, TRITON_DISABLE_LINE_INFO="1"),
        mock.patch.object(CUDABackend, "make_ptx", make_final_ptx),
        mock.patch.object(nvidia, "sm_arch_from_capability", target_of),
        mock.patch.object(nvidia, "get_ptxas", assembler_for),
    ):
        compiled = triton.compile(
            ASTSource(kernel, signature, constants),
            target=GPUTarget("cuda", arch, 32),
            options={"num_warps": variant.threads // 32, "maxnreg": MOST_REGISTERS.get(variant.family), **OPTIONS},
        )
    check_ptx(compiled.asm["ptx"], variant)
    return compiled


def write_image(image: Image) -> None:
    try:
        compiled = compile_variant(image.variant, image.arch)
    except Exception as error:
        raise RuntimeError(f"cannot build {image.variant.name} for sm_{image.arch}: {error}") from error
    image.path("cubin").parent.mkdir(parents=True, exist_ok=True)
    image.path("cubin").write_bytes(compiled.asm["cubin"])
    image.path("ptx").write_text(compiled.asm["ptx"])
    drivers = oldest_drivers(compiled.asm["ptx"], assembler_for(image.arch).version)
    record = {"fingerprint": image.fingerprint(), "shared": compiled.metadata.shared, **drivers}
    image.path("json").write_text(json.dumps(record))


def build(images: list[Image], workers: int) -> int:
    """Compiles the images whose inputs have changed, and returns how many those were."""
    stale = [image for image in images if image.record().get("fingerprint") != image.fingerprint()]
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork")) as pool:
        for done, _ in enumerate(pool.map(write_image, stale), 1):
            if done % 25 == 0:
                print(f"gemscopy: [{done}/{len(stale)}] compiling kernels", flush=True)
    return len(stale)
