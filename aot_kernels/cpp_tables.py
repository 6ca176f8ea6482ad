"""Writes the C++ side of the variant table: what the planner reads, and the images that the launcher loads."""

import hashlib
from pathlib import Path

from . import box, casts
from .compiler import Job
from .variants import KERNELS, VARIANTS

BANNER = "// Generated from aot_kernels/variants.py. Do not edit.\n"
PTX_ARCH = 80  # the newest architecture whose PTX from Triton also runs on later GPUs


def write_if_changed(path: Path, text: str) -> None:
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def camel(name: str) -> str:
    return "k" + name.title().replace("_", "")


def constants_header() -> str:
    kinds = ("UNSIGNED", "SIGNED", "BOOL", "FLOAT", "ALT_FLOAT")
    return f"""{BANNER}#pragma once

namespace gemscopy::plan {{
enum class Family {{ {", ".join(camel(family) for family in KERNELS)} }};
enum class Kind {{ {", ".join(f"{camel(kind)} = {getattr(casts, kind).value}" for kind in kinds)} }};
inline constexpr int kKindBits = {casts.KIND_BITS.value};
inline constexpr int kMostBoxRows = {box.MOST_ROWS.value}, kLongestBoxRow = {box.LONGEST_ROW.value};
}}
"""


def variants_source() -> str:
    rows = "".join(
        f'    {{"{v.name}", Family::{camel(v.family)}, {v.src}, {v.dst}, {str(v.casts).lower()}, {v.vec}, {v.rank}, '
        f"{v.block}, {v.block_b}, {v.threads}, {sum(v.parameter_bytes)}}},\n"
        for v in VARIANTS
    )
    keys = [(variant.family, variant.src, variant.dst) for variant in VARIANTS]
    cases = "".join(
        f"    case variant_key(Family::{camel(key[0])}, {key[1]}, {key[2]}):"
        f" return {{kVariants + {keys.index(key)}, {keys.count(key)}}};\n"
        for key in dict.fromkeys(keys)
    )
    return f"""{BANNER}#include "plan/variants.h"

namespace gemscopy::plan {{
static constexpr Variant kVariants[] = {{
{rows}}};

std::span<const Variant> all_variants() {{ return kVariants; }}

std::span<const Variant> variants_of(Family family, int src_width, int dst_width) {{
  switch (variant_key(family, src_width, dst_width)) {{
{cases}    default: return {{}};
  }}
}}
}}
"""


def images_source(directory: Path, archs: list[int], with_ptx: bool) -> str:
    """Embeds the images with .incbin, which costs the compiler next to nothing."""
    targets = [(arch, "cubin") for arch in archs] + ([(PTX_ARCH, "ptx")] if with_ptx else [])
    contents = hashlib.sha256()
    lines, sets = [], []
    for arch, suffix in targets:
        images = []
        for index, variant in enumerate(VARIANTS):
            job = Job(variant, arch, directory)
            symbol = f"gemscopy_{suffix}_{arch}_{index}"
            contents.update(job.path(suffix).read_bytes())
            lines.append(f'EMBED({symbol}, "{job.path(suffix).resolve()}");')
            images.append(f"{{{symbol}, {job.record()['shared']}}}")
        lines.append(f"static const Image k_{suffix}_{arch}[] = {{{', '.join(images)}}};")
        sets.append(f"{{{arch}, {str(suffix == 'ptx').lower()}, k_{suffix}_{arch}}}")
    body = "\n".join(lines)
    return f"""{BANNER}// Images: {contents.hexdigest()}
#include "launch/images.h"

// The final zero ends a PTX text.
#define EMBED(symbol, path) \\
  asm(".pushsection .rodata\\n.balign 16\\n" #symbol ":\\n.incbin \\"" path "\\"\\n.byte 0\\n.popsection"); \\
  extern "C" __attribute__((visibility("hidden"))) const char symbol[]

namespace gemscopy::launch {{
{body}

std::span<const ImageSet> image_sets() {{
  static const ImageSet sets[] = {{{", ".join(sets)}}};
  return sets;
}}
}}
"""


def write_planner_table(output: Path) -> None:
    write_if_changed(output / "kernel_constants.h", constants_header())
    write_if_changed(output / "variant_table.cpp", variants_source())
