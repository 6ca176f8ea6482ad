"""The generator of copies and lists between the host and the GPU."""

from dataclasses import dataclass

from .copying import pieces, source_shape
from .draw import Arguments, Draw, Role
from .tensors import Layout, Shape, Spec, with_size


@dataclass(frozen=True)
class HostCall:
    dsts: list[Spec]  # each in a buffer of its own
    srcs: list[Spec]
    is_list: bool
    is_upload: bool
    non_blocking: bool
    home: str  # of the host's side: "pageable", "pinned" or "registered"
    threads: int
    on_side_stream: bool

    @property
    def on_host(self) -> list[Spec]:
        return self.srcs if self.is_upload else self.dsts

    def as_call(self) -> tuple[str, Arguments]:
        if self.is_list:
            return "_foreach_copy_.default", ((self.dsts, self.srcs, self.non_blocking), {})
        return "copy_.default", ((self.dsts[0], self.srcs[0], self.non_blocking), {})


def without_broadcast(draw: Draw, shape: Shape, role: Role) -> Layout:
    layout = draw.layout(shape, role)
    return Layout.dense(shape) if 0 in layout.stride else layout


def host_call(draw: Draw) -> HostCall:
    """It is valid. No tensor is empty, and no source is a single number, which a named op takes as a fill."""
    draw.most = max(draw.most, 1000)
    is_list, dtypes = draw.chance(0.25), (draw.usual_dtype, draw.dtype(0.3))
    shape, dim, lengths = pieces(draw) if is_list else (draw.shape() or (3,), 0, [])
    shapes = [with_size(shape, dim, length) for length in lengths[:2000]] or [shape]
    shapes = [tuple(size or 1 for size in piece) for piece in shapes]
    may_broadcast = not is_list or draw.chance(0.2)  # one such piece takes a whole list another way

    def source(piece: Shape) -> Layout:
        if may_broadcast:
            return draw.layout(source_shape(draw, piece) or (1,), "source")
        return without_broadcast(draw, piece, "source")

    return HostCall(
        dsts=[draw.in_new_buffer(without_broadcast(draw, piece, "destination"), dtypes[0]) for piece in shapes],
        srcs=[draw.in_new_buffer(source(piece), dtypes[1]) for piece in shapes],
        is_list=is_list,
        is_upload=draw.chance(0.5),
        non_blocking=draw.chance(0.5),
        home=draw.one_of(["pageable", "pinned"], ["registered"]),
        threads=draw.rng.choice([1, 4, 16]),
        on_side_stream=draw.chance(1 / 3),
    )
