"""The one table of kernel variants. It drives the compile, the C++ table and the test interpreter."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, product
from typing import Any

from ..kernels import (
    atomic_sum,
    batch,
    box,
    casts,
    compact,
    fill,
    gather,
    indexed,
    interleave,
    jagged,
    masked,
    ordered_sum,
    ragged,
    remap,
    remap_tiles,
    rows,
    run_length,
    sort,
    staged,
    tile,
    tile_ragged,
    triangle,
    window_sum,
    windows,
)
from . import arguments
from .vector_type import KINDS, VectorType

KERNELS: dict[str, Any] = {
    "rows": rows.rows,
    "ragged": ragged.ragged,
    "joined": ragged.joined,
    "tile": tile.tile,
    "tile_ragged": tile_ragged.tile_ragged,
    "staged": staged.staged,
    "staged_cells": staged.staged_cells,
    "box": box.box,
    "gather": gather.gather,
    "fill": fill.fill,
    "fill_ragged": fill.fill_ragged,
    "batch": batch.batch,
    "batch_cast": batch.batch_cast,
    "remap": remap.remap,
    "remap_tile": remap_tiles.remap_tile,
    "windows": windows.windows,
    "interleave": interleave.interleave,
    "indexed": indexed.indexed,
    "indexed_joined": indexed.indexed_joined,
    "indexed_ragged": indexed.indexed_ragged,
    "indexed_staged": indexed.indexed_staged,
    "masked": masked.masked,
    "masked_joined": masked.masked_joined,
    "atomic_sum": atomic_sum.atomic_sum,
    "atomic_sum_staged": atomic_sum.atomic_sum_staged,
    "sort_few": sort.sort_few,
    "sort_count": sort.sort_count,
    "sort_scan": sort.sort_scan,
    "sort_move": sort.sort_move,
    "segments": ordered_sum.segments,
    "ordered_sum": ordered_sum.ordered_sum,
    "ordered_sum_long": ordered_sum.ordered_sum_long,
    "window_sum": window_sum.window_sum,
    "count_mask": compact.count_mask,
    "compact": compact.compact,
    "coordinates": compact.coordinates,
    "sum_counts": run_length.sum_counts,
    "run_length": run_length.run_length,
    "triangle": triangle.triangle,
    "triangle_dense": triangle.triangle_dense,
    "jagged": jagged.jagged,
}
WIDTHS = (1, 2, 4, 8)
DEEPEST_RANK = 30  # a launch has fewer than 2^30 elements, and each dimension at least 2
DEEPEST_TENSOR = 26  # the override leaves tensors of over 25 dimensions to aten, and an embedding adds one


@dataclass(frozen=True)
class Variant:
    family: str
    block: int  # vectors per program; a tile's extent along side a; the bytes of shared memory of a box or a lookup
    threads: int
    src: int = 1  # element widths in bytes
    dst: int = 1
    casts: bool = False
    vec: int = 1  # elements per access
    rank: int = 0  # the most dimensions that a walk may have
    block_b: int = 0  # the tile's extent along side b. Or how many elements apart a thread takes in one row
    table_bytes: int = 0
    sides: int = 0  # how many tensors a walk of several may have
    kind: str = ""  # of the elements that it adds

    @property
    def kernel(self) -> Any:
        return KERNELS[self.family]

    @property
    def name(self) -> str:
        parts = [
            f"gemscopy_{self.family}",
            f"cast{8 * self.src}to{8 * self.dst}" if self.casts else f"b{8 * self.dst}",
            self.kind,
            self.vec > 1 and f"x{self.vec}",
            self.rank and f"rank{self.rank}",
            self.sides and f"sides{self.sides}",
            self.table_bytes and f"table{self.table_bytes}",
            f"tile{self.block}x{self.block_b}" if self.block_b else f"block{self.block}",
            f"t{self.threads}",
        ]
        return "_".join(str(part) for part in parts if part)

    @property
    def kind_code(self) -> int:
        return int(KINDS[self.kind or "uint"].value)

    def constants(self, arch: int) -> dict[str, Any]:
        """The compile-time arguments. Most are the fields of the same name."""
        mode = casts.RAW if not self.casts else casts.CAST_WITH_FP8_UNIT if arch >= 89 else casts.CAST
        vector = VectorType(self.dst, self.kind, self.block_b or self.vec, bool(self.block_b))
        values = {**vars(self), "mode": mode.value, "arch": arch, "vector": vector}
        return {name: values[name.lower()] for name in self.kernel.arg_names if name.isupper()}

    @property
    def fields(self) -> list[arguments.Field]:
        """The run-time arguments in order, with their places in the parameter block."""
        return arguments.lay_out(arguments.declared_by(self.kernel), self.rank, self.table_bytes, self.sides)

    @property
    def argument_bytes(self) -> int:
        return self.fields[-1].end

    @property
    def promised_access(self) -> tuple[int, int]:
        """The widest (load, store) in bytes that the PTX must hold."""
        element = (self.src, self.dst * self.vec)
        return {
            "rows": (self.src * self.vec, self.dst * self.vec),
            "ragged": (4, 16),
            "joined": (4, 16),
            "box": (4, 16),
            "tile": (16, 16),
            "tile_ragged": (16, 16),
            "fill": (0, self.dst),
            "fill_ragged": (0, 16),
            "batch": (16, 16),
            "batch_cast": (self.src * self.vec, self.dst * self.vec),
            "remap": (self.dst * self.vec, self.dst * self.vec),
            "remap_tile": (16, 16) if self.dst <= 2 else element,
            "indexed": (max(self.dst, 8), self.dst),  # an index has 8 bytes
            "indexed_joined": (8, 16),
            "indexed_ragged": (8, 16),
            "indexed_staged": (8, self.dst * self.vec),
            "masked": (self.dst * self.vec, self.dst * self.vec),
            "masked_joined": (self.dst * self.vec, self.dst * self.vec),
            "atomic_sum": (max(self.dst * self.vec, 8), int(self.kind == "bool")),  # an atomic is no store
            "atomic_sum_staged": (16, 0),
            "sort_few": (8, 8),
            "sort_count": (8, 16),
            "sort_scan": (4, 4),
            "sort_move": (16, 8),
            "segments": (8, 8),
            "ordered_sum": (max(self.dst * self.vec, 8), self.dst * self.vec),
            "ordered_sum_long": (max(self.dst * self.vec, 8), self.dst),
            "window_sum": (self.dst * self.vec, self.dst * self.vec),
            "count_mask": (16, 8),
            "compact": (16, self.dst),
            "coordinates": (16, 8),
            "triangle_dense": (16, 16),
            "run_length": (max(self.dst, 8), self.dst),
            "jagged": (max(self.dst, 4), self.dst),
        }.get(self.family, element)


WIDTH_PAIRS = list(product(WIDTHS, WIDTHS))


def _rows() -> Iterator[Variant]:
    for rank in (1, 4, 7):
        yield Variant("rows", 256, 256, vec=16, rank=rank)
    for vec in WIDTHS:
        large = min(4096 // vec, 1024)
        for block, rank in ((256, 4), (large, 3), (large, 7)):
            yield Variant("rows", block, 128, vec=vec, rank=rank)
    for src, dst in WIDTH_PAIRS:
        for rank in (1, 4):
            yield Variant("rows", 256, 128, src, dst, casts=True, vec=16 // max(src, dst), rank=rank)
        yield Variant("rows", 1024, 128, src, dst, casts=True, rank=5)
    for rank in (2, 6):
        yield Variant("joined", 128, 128, rank=rank)
    for rank in (3, 6):
        yield Variant("ragged", 128, 128, rank=rank)


# By family and rank: (element width, extent along side a, extent along side b, threads).
RAW_TILES = {
    ("tile", 4): [
        (1, 64, 64, 128),
        (1, 128, 128, 256),
        (1, 256, 32, 128),
        (2, 32, 32, 128),
        (2, 64, 64, 128),
        (2, 128, 32, 128),
        (4, 32, 32, 128),
        (4, 64, 64, 128),
    ],
    ("tile_ragged", 6): [(1, 64, 128, 128), (2, 64, 64, 128), (2, 32, 128, 128), (2, 64, 128, 256), (1, 64, 256, 256)],
    ("staged", 5): [(1, 32, 128, 256), (2, 32, 32, 128), (2, 32, 128, 256), (4, 32, 64, 256), (8, 32, 32, 256)],
    ("staged_cells", 5): [(2, 128, 32, 256), (4, 128, 32, 256), (8, 128, 32, 256)],
    ("remap_tile", 4): [(1, 64, 256, 256), (2, 32, 128, 128), (4, 32, 64, 128), (8, 32, 32, 256)],
}


def _transposes() -> Iterator[Variant]:
    for (family, rank), tiles in RAW_TILES.items():
        for width, a, b, threads in tiles:
            yield Variant(family, a, threads, width, width, rank=rank, block_b=b)
    for src, dst, threads in ((1, 1, 128), (1, 2, 128), (2, 1, 128), (2, 1, 256), (4, 1, 256)):
        yield Variant("tile", 64, threads, src, dst, casts=True, rank=4, block_b=64)
    for src, dst in WIDTH_PAIRS:
        yield Variant("staged", 32, 256 if max(src, dst) > 2 else 128, src, dst, casts=True, rank=5, block_b=64)
    for width, threads in product((1, 2, 4), (128, 256)):
        yield Variant("box", 144 * threads, threads, width, width, rank=5)


def _gathers() -> Iterator[Variant]:
    for width, rank in product((1, 2), (2, 3, 5)):
        yield Variant("gather", 256, 128, width, width, vec=16 // width, rank=rank)
    yield Variant("gather", 256, 128, 4, 4, vec=4, rank=2)
    for src, dst in product(WIDTHS, (1, 2)):
        yield Variant("gather", 256, 128, src, dst, casts=True, vec=8 if src <= 2 else 4, rank=3)
    yield Variant("gather", 256, 128, 1, 4, casts=True, vec=4, rank=3)


def _fills() -> Iterator[Variant]:
    yield Variant("fill", 256, 128, dst=16, rank=1)
    for width, rank in product((*WIDTHS, 16), (3, 6, DEEPEST_RANK)):
        yield Variant("fill", 512, 128, dst=width, rank=rank)
    yield Variant("fill_ragged", 256, 128, rank=4)


def _batches() -> Iterator[Variant]:
    for table_bytes in (512, 4096, 16384, 32704):
        yield Variant("batch", 512, 128, table_bytes=table_bytes)
    for src, dst in WIDTH_PAIRS:
        widest = max(src, dst)
        block = 256 if widest <= 2 else 512
        yield Variant("batch_cast", block, 128, src, dst, casts=True, vec=16 // widest, table_bytes=4096)


def _remaps() -> Iterator[Variant]:
    """A shape is a vector's bytes, and how many vectors a thread loads before it waits."""
    for family, rank, table_bytes in (("remap", 6, 0), ("windows", 0, 0), ("interleave", 0, 3968)):
        for width in (*WIDTHS, 16):
            shapes = [{1: (4, 8), 2: (8, 4)}.get(width, (16, 2))]
            if family == "remap" and width <= 4:
                shapes.append((16, 1))  # for a result that allows too few repeats
            for vector_bytes, at_once in shapes:
                vec = vector_bytes // width
                yield Variant(family, 128 * at_once, 128, width, width, vec=vec, rank=rank, table_bytes=table_bytes)


def _indexed() -> Iterator[Variant]:
    for width in (*WIDTHS, 16):
        for sides in (3, 8):
            yield Variant("indexed", 512 if width < 8 and sides == 3 else 256, 128, width, width, rank=6, sides=sides)
        yield Variant("indexed", 128, 128, width, width, rank=DEEPEST_TENSOR, sides=8)
    for family, sides in product(("indexed_joined", "indexed_ragged"), (3, 8)):
        yield Variant(family, 256 if sides == 3 else 128, 128, rank=5, sides=sides)
    for width, vec in ((1, 4), (1, 1), (2, 2), (2, 1), (4, 1)):
        yield Variant("indexed_staged", 32768, 256, width, width, vec=vec, rank=5, sides=4)


def _masked() -> Iterator[Variant]:
    for width in (*WIDTHS, 16):
        yield Variant("masked", 256, 128, width, width, vec=16 // width, rank=6, sides=4)
        if width < 16:
            yield Variant("masked", 512, 128, width, width, rank=6, sides=4)
        yield Variant("masked", 128, 128, width, width, rank=DEEPEST_TENSOR, sides=4)
    for width in (1, 2, 4):
        yield Variant("masked_joined", 128, 128, width, width, vec=min(16 // width, 8), rank=6, sides=4)


def _sums() -> Iterator[Variant]:
    vectors = [(2, "float", 8), (2, "bfloat", 8), (4, "float", 4)]
    singles = [(width, kind, 1) for width, kind, _ in vectors] + [(8, "float", 1), (1, "bool", 1)]
    singles += [(width, "uint", 1) for width in WIDTHS]
    pairs = [(2, "float", 2), (2, "bfloat", 2)]

    def each(family: str, numbers: list[tuple[int, str, int]], block: int, threads: int, **more: int) -> list[Variant]:
        return [Variant(family, block, threads, n, n, False, vec, kind=kind, **more) for n, kind, vec in numbers]

    # See Note [Narrow atomics]. A thread waits for each compare-and-swap, so it should have only one.
    narrow = [one for one in singles if one[0] < 4 and one[1] != "bool"]
    batched = [one for one in singles if one not in narrow or one[1] != "uint"]

    yield from each("atomic_sum", vectors + pairs + batched, 512, 128, rank=6, sides=3)
    yield from each("atomic_sum", narrow, 128, 128, rank=6, sides=3)
    yield from each("ordered_sum", vectors + singles, 128, 128, rank=6, sides=3)
    for family, block in (("atomic_sum", 512), ("ordered_sum", 128)):
        yield from (Variant(family, block, 128, n, n, rank=6, block_b=4, sides=4, kind=kind) for n, kind, _ in vectors)
    yield from each("atomic_sum_staged", vectors, 8192, 256, rank=5, sides=4)
    yield from each("ordered_sum_long", vectors + singles, 256, 256, rank=5, sides=2)
    yield from each("window_sum", vectors, 256, 128, rank=6, sides=6)
    yield from each("window_sum", singles, 512, 128, rank=6, sides=6)
    yield Variant("sort_few", 32, 256, 8, 8, rank=4, block_b=1024, sides=8)
    yield Variant("sort_count", 2048, 256, 8, 8, rank=4, sides=8)
    yield Variant("sort_scan", 8, 256, 8, 8, block_b=256)
    yield Variant("sort_move", 2048, 256, 8, 8)
    yield Variant("segments", 1024, 256, 8, 8)


def _counted() -> Iterator[Variant]:
    """A thread has a word of flags, so a block is 32 times the threads."""
    yield Variant("count_mask", 8192, 256)
    for width, rank in product((*WIDTHS, 16), (1, 6)):
        yield Variant("compact", 8192, 256, width, width, rank=rank)
    yield Variant("coordinates", 8192, 256, 8, 8, rank=8)
    yield Variant("sum_counts", 2048, 256, 8, 8)
    for width in (*WIDTHS, 16):
        yield Variant("run_length", 8192, 256, width, width)


def _triangles() -> Iterator[Variant]:
    for width in (*WIDTHS, 16):
        yield Variant("triangle", 512 if width < 8 else 256, 128, width, width, rank=6, sides=4)
    yield Variant("triangle_dense", 512, 128)


def _jagged() -> Iterator[Variant]:
    for width in (*WIDTHS, 16):
        yield Variant("jagged", 256, 128, width, width, block_b=8 if width < 8 else 2)


GROUPS = (
    _rows,
    _transposes,
    _gathers,
    _fills,
    _batches,
    _remaps,
    _indexed,
    _masked,
    _sums,
    _counted,
    _triangles,
    _jagged,
)
# The planner looks variants up by family and widths, and takes the first of those that cost the same.
VARIANTS = sorted(
    chain(*(each() for each in GROUPS)),
    key=lambda variant: (list(KERNELS).index(variant.family), variant.src, variant.dst, variant.rank),
)
