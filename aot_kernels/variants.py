"""The one table of kernel variants. It drives the compile, the C++ table and the test interpreter."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations, product
from typing import Any

from . import batch, casts, fill, gather, ragged, rows, staged, tile

KERNELS: dict[str, Any] = {
    "rows": rows.rows,
    "ragged": ragged.ragged,
    "joined": ragged.joined,
    "tile": tile.tile,
    "staged": staged.staged,
    "gather": gather.gather,
    "fill": fill.fill,
    "fill_ragged": fill.fill_ragged,
    "batch": batch.batch,
}
RAW: int = casts.RAW.value
SWITCHED: int = casts.SWITCHED.value
WIDTHS = (1, 2, 4, 8)
DEEPEST_RANK = 30  # a launch has fewer than 2^30 elements, and each dimension at least 2

# The dtypes that fixed casts use, as (width, kind).
DTYPES = {
    "u8": (1, casts.UNSIGNED.value),
    "e4m3": (1, casts.ALT_FLOAT.value),
    "f16": (2, casts.FLOAT.value),
    "bf16": (2, casts.ALT_FLOAT.value),
    "f32": (4, casts.FLOAT.value),
}

ArgumentType = str | tuple[str, ...]


@dataclass(frozen=True)
class Variant:
    family: str
    block: int  # vectors per program; for transposes, the tile's extent along side a
    threads: int
    src: int = 1  # element widths in bytes
    dst: int = 1
    cast: int = RAW
    vec: int = 1  # elements per access
    rank: int = 0  # the most dimensions that a walk may have
    block_b: int = 0  # the tile's extent along side b
    table_bytes: int = 0

    @property
    def kernel(self) -> Any:
        return KERNELS[self.family]

    @property
    def name(self) -> str:
        parts = [
            f"gemscopy_{self.family}",
            self._elements(),
            self.vec > 1 and f"x{self.vec}",
            self.rank and f"rank{self.rank}",
            self.table_bytes and f"table{self.table_bytes}",
            f"tile{self.block}x{self.block_b}" if self.block_b else f"block{self.block}",
            f"t{self.threads}",
        ]
        return "_".join(str(part) for part in parts if part)

    def _elements(self) -> str:
        if self.family == "batch":
            return "raw" if self.cast == RAW else "cast"
        if self.cast == RAW:
            return f"b{8 * self.dst}"
        if self.cast == SWITCHED:
            return f"any{8 * self.src}_to_any{8 * self.dst}"
        return next(f"{a}_to_{b}" for a, b in permutations(DTYPES, 2) if _fixed(a, b) == (self.src, self.dst, self.cast))

    @property
    def constants(self) -> dict[str, int]:
        return {name: getattr(self, name.lower()) for name in self.kernel.arg_names if name.isupper()}

    @property
    def arguments(self) -> dict[str, ArgumentType]:
        """The run-time arguments in order, with their Triton types."""
        return {name: self._type_of(name) for name in self.kernel.arg_names if not name.isupper()}

    def _type_of(self, name: str) -> ArgumentType:
        if name in ("dst", "src", "table"):
            return "i64"
        if name.endswith("dims"):
            return ("i32",) * (4 * self.rank - 2)
        if name in ("group", "columns", "chunks") or (name, self.family) == ("row_bytes", "joined"):
            return ("i32",) * 3
        return {"casting": ("i32",) * 2, "pattern": ("u32",) * 4}.get(name, "i32")

    @property
    def parameter_bytes(self) -> list[int]:
        """The size of each kernel parameter. Addresses come first, so none needs padding."""
        if self.table_bytes:
            return [self.table_bytes]
        types = [t for kind in self.arguments.values() for t in ((kind,) if isinstance(kind, str) else kind)]
        return [int(t[1:]) // 8 for t in types]

    @property
    def promised_access(self) -> tuple[int, int]:
        """The widest (load, store) in bytes that the PTX must hold."""
        element = (self.src, self.dst * self.vec)
        return {
            "rows": (self.src * self.vec, self.dst * self.vec),
            "ragged": (4, 16),
            "joined": (4, 16),
            "tile": (16, 16),
            "fill": (0, self.dst),
            "fill_ragged": (0, 16),
            "batch": (16, 16) if self.cast == RAW else (8, 8),
        }.get(self.family, element)


def _fixed(src: str, dst: str) -> tuple[int, int, int]:
    (src_width, src_kind), (dst_width, dst_kind) = DTYPES[src], DTYPES[dst]
    return src_width, dst_width, src_kind | dst_kind << casts.KIND_BITS.value


FLOAT_CASTS = [_fixed(a, b) for a, b in permutations(("f32", "bf16", "f16"), 2)]
FIXED_CASTS = [*FLOAT_CASTS, _fixed("bf16", "e4m3"), _fixed("u8", "f32")]
SWITCHED_CASTS = [(src, dst, SWITCHED) for src, dst in product(WIDTHS, WIDTHS)]


def _rows() -> Iterator[Variant]:
    for rank, (block, threads) in product((1, 3, 7), ((128, 128), (256, 128), (512, 128), (1024, 256))):
        yield Variant("rows", block, threads, vec=16, rank=rank)
    for vec, rank, block in product(WIDTHS, (2, 4, 7), (128, 1024)):
        yield Variant("rows", block, 128, vec=vec, rank=rank)
    for (src, dst, cast), rank in product(FIXED_CASTS + SWITCHED_CASTS, (1, 4)):
        yield Variant("rows", 256, 128, src, dst, cast, vec=16 // max(src, dst), rank=rank)
    for src, dst, cast in SWITCHED_CASTS:
        yield Variant("rows", 1024, 128, src, dst, cast, rank=4)
    for family, rank, block in product(("ragged", "joined"), (2, 6), (128, 256, 512)):
        yield Variant(family, block, 128, rank=rank)


def _transposes() -> Iterator[Variant]:
    for width, a, b, threads in (
        (1, 64, 64, 128), (1, 128, 128, 256), (1, 64, 128, 128), (1, 128, 64, 128),
        (2, 32, 32, 128), (2, 64, 64, 128), (2, 64, 64, 256), (2, 64, 128, 256),
        (4, 32, 32, 128), (4, 64, 64, 256), (8, 32, 32, 128),
    ):  # fmt: skip
        yield Variant("tile", a, threads, width, width, rank=4, block_b=b)
    for width, vec, a, b, threads in (
        (1, 1, 64, 64, 256), (1, 4, 32, 128, 128), (1, 4, 32, 256, 256), (1, 4, 64, 256, 512), (1, 4, 64, 128, 256), (1, 4, 64, 256, 256),
        (2, 1, 32, 32, 128), (2, 1, 64, 64, 256), (2, 1, 32, 128, 256), (2, 2, 64, 128, 512),
        (2, 2, 32, 128, 256), (2, 2, 64, 128, 256), (2, 2, 32, 256, 256), (2, 2, 32, 128, 128), (2, 2, 64, 64, 128),
        (4, 1, 32, 64, 256), (4, 1, 64, 64, 256), (4, 1, 32, 128, 256), (8, 1, 32, 32, 256), (8, 1, 32, 64, 256),
    ):  # fmt: skip
        for rank in (3, 6):
            yield Variant("staged", a, threads, width, width, vec=vec, rank=rank, block_b=b)
    for src, dst, cast in SWITCHED_CASTS:
        yield Variant("staged", 32, 256, src, dst, cast, rank=5, block_b=64)


def _gathers() -> Iterator[Variant]:
    for width, rank in product(WIDTHS, (2, 4)):
        for vector_bytes, block in ((4, 512), (4, 1024), (8, 512), (16, 256)):
            if vector_bytes >= width:
                yield Variant("gather", block, 128, width, width, vec=vector_bytes // width, rank=rank)
    for src, dst, cast in SWITCHED_CASTS:
        yield Variant("gather", 256, 128, src, dst, cast, vec=min(4, 16 // dst), rank=3)


def _fills() -> Iterator[Variant]:
    yield Variant("fill", 256, 128, dst=16, rank=1)
    for width, rank in product((*WIDTHS, 16), (3, DEEPEST_RANK)):
        yield Variant("fill", 512, 128, dst=width, rank=rank)
    yield Variant("fill_ragged", 256, 128, rank=4)


def _batches() -> Iterator[Variant]:
    for cast, table_bytes in product((RAW, SWITCHED), (512, 4064)):
        yield Variant("batch", 512 if cast == RAW else 1024, 128, cast=cast, table_bytes=table_bytes)


# The planner looks variants up by family and widths, and takes the first of those that cost the same.
VARIANTS = sorted(
    [*_rows(), *_transposes(), *_gathers(), *_fills(), *_batches()],
    key=lambda v: (list(KERNELS).index(v.family), v.src, v.dst, v.cast == SWITCHED, v.rank),
)
