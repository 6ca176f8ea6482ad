"""Writes the C++ side of the variant table: what the planner reads and fills, and the launcher's images."""

import hashlib
from pathlib import Path

from ..kernels import atomic_sum, batch, box, casts, indexed, interleave, ordered_sum, sort, window_sum
from . import arguments
from .cubins import Image
from .variants import KERNELS, VARIANTS

BANNER = "// Generated from aot_kernels/compiler/variants.py. Do not edit.\n"
PTX_ARCH = 80  # the newest architecture whose PTX from Triton also runs on later GPUs
# What the tables hold.
RECORDS = {
    "BatchPiece": batch.PIECE,
    "BatchRaggedPiece": batch.RAGGED_PIECE,
    "InterleaveSource": interleave.SOURCE,
}


def write_if_changed(path: Path, text: str) -> None:
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def camel(name: str) -> str:
    return "k" + name.title().replace("_", "")


def enumeration(name: str, members: tuple[str, ...]) -> str:
    return f"enum class {name} {{ {', '.join(map(camel, members))} }};"


def kinds_header() -> str:
    kinds = ("UNSIGNED", "SIGNED", "BOOL", "FLOAT", "ALT_FLOAT", "SIGNS")
    return f"""{BANNER}#pragma once

namespace gemscopy::layout {{
enum class Kind {{ {", ".join(f"{camel(kind)} = {getattr(casts, kind).value}" for kind in kinds)} }};
inline constexpr int kKindBits = {casts.KIND_BITS.value};
{enumeration("Order", ordered_sum.ORDERS)}
{enumeration("SpreadKind", window_sum.SPREADS)}
{enumeration("Addition", window_sum.ADDITIONS)}
}}
"""


def field_list(fields: list[arguments.Field]) -> str:
    return ", ".join(f'{{"{f.name}", {f.offset // 4}, {f.size // 4}, {int(f.scalar == "i64")}}}' for f in fields)


def struct(name: str, declared: arguments.Declared, constant: str) -> str:
    """No member's type has a default constructor, so an initialiser that leaves one out does not compile."""
    members = "".join(f"  arg::{kind.__name__} {field};\n" for field, kind in declared.items())
    visits = " ".join(f"visit({field});" for field in declared)
    return f"""
struct {name} {{
  static constexpr {constant};
{members}  void for_each(const auto& visit) const {{ {visits} }}
}};
"""


def kernels_header() -> str:
    kernels = [
        struct(
            f"{camel(family)[1:]}Arguments", arguments.declared_by(kernel), f"Family kFamily = Family::{camel(family)}"
        )
        for family, kernel in KERNELS.items()
    ]
    records = [
        struct(name, declared, f"Field kFields[] = {{{field_list(arguments.lay_out(declared))}}}")
        for name, declared in RECORDS.items()
    ]
    return f"""{BANNER}#pragma once

#include "plan/arguments.h"

namespace gemscopy::plan {{
enum class Family {{ {", ".join(camel(family) for family in KERNELS)} }};
inline constexpr int kScratchPointers = {arguments.SCRATCH_POINTERS};
inline constexpr int kMostBoxRows = {box.MOST_ROWS.value}, kLongestBoxRow = {box.LONGEST_ROW.value};
inline constexpr int64_t kBoxFetchBytes = {box.FETCH_BYTES.value};
inline constexpr int kWidestNarrowWord = {batch.WIDEST_NARROW.value};
inline constexpr int kStagedIndices = {indexed.STAGED_INDICES.value};
inline constexpr int kStagedTerms = {atomic_sum.STAGED_TERMS.value};
inline constexpr int kDigitBits = {sort.DIGIT_BITS.value}, kLists = {sort.LISTS.value};
{"".join(kernels + records)}}}
"""


def variants_source() -> str:
    fields = "".join(
        f"static constexpr Field kFields{i}[] = {{{field_list(v.fields)}}};\n" for i, v in enumerate(VARIANTS)
    )
    rows = "".join(
        f'    {{"{v.name}", Family::{camel(v.family)}, {v.src}, {v.dst}, {str(v.casts).lower()}, {v.vec}, {v.rank}, '
        f"{v.block}, {v.block_b}, {v.threads}, {v.sides}, Kind{{{v.kind_code}}}, {v.argument_bytes}, kFields{i}}},\n"
        for i, v in enumerate(VARIANTS)
    )
    keys = [(variant.family, variant.src, variant.dst) for variant in VARIANTS]
    cases = "".join(
        f"    case variant_key(Family::{camel(key[0])}, {key[1]}, {key[2]}):"
        f" return {{kVariants + {keys.index(key)}, {keys.count(key)}}};\n"
        for key in dict.fromkeys(keys)
    )
    return f"""{BANNER}#include "plan/variants.h"

namespace gemscopy::plan {{
{fields}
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


def oldest_driver(directory: Path, arch: int, suffix: str) -> int:
    return max(int(Image(variant, arch, directory).record()[f"{suffix}_driver"]) for variant in VARIANTS)


def images_source(directory: Path, archs: list[int], with_ptx: bool) -> str:
    """Embeds the images with .incbin, which costs the compiler next to nothing."""
    targets = [(arch, "cubin") for arch in archs] + ([(PTX_ARCH, "ptx")] if with_ptx else [])
    contents = hashlib.sha256()
    lines, sets = [], []
    for arch, suffix in targets:
        images = []
        for index, variant in enumerate(VARIANTS):
            image = Image(variant, arch, directory)
            symbol = f"gemscopy_{suffix}_{arch}_{index}"
            contents.update(image.path(suffix).read_bytes())
            lines.append(f'EMBED({symbol}, "{image.path(suffix).resolve()}");')
            images.append(f"{{{symbol}, {image.record()['shared']}}}")
        lines.append(f"static const Image k_{suffix}_{arch}[] = {{{', '.join(images)}}};")
        sets.append(
            f"{{{arch}, {str(suffix == 'ptx').lower()}, {oldest_driver(directory, arch, suffix)}, k_{suffix}_{arch}}}"
        )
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
    write_if_changed(output / "kernel_kinds.h", kinds_header())
    write_if_changed(output / "kernel_arguments.h", kernels_header())
    write_if_changed(output / "variant_table.cpp", variants_source())
