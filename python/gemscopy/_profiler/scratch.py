"""Makes a noted call's arguments again, as zeros with like layouts, in bounded memory."""

import dataclasses
import math
import mmap
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch

from .arguments import View, leaves

ALIGNMENT = 256  # bytes, beyond which no kernel cares
# A storage takes at most so many times the bytes of its views, or else the small size. All on the host take the last.
MOST_SPREAD, SMALL_BYTES, MOST_HOST_BYTES = 4, 2**26, 2**29
LARGEST_HOST_COPY = MOST_HOST_BYTES // MOST_SPREAD


class TooLargeError(Exception):
    pass


def share_of_host_copy(arguments: tuple[Any, ...]) -> tuple[tuple[Any, ...], float]:
    """The arguments of `copy_` or its list form cut to a bounded size, and the share of the bytes that is left."""
    dsts, srcs = (list(leaves([side], View)) for side in arguments[:2])
    sizes = [
        math.prod(dst.shape) * max(dst.dtype.itemsize, src.dtype.itemsize) for dst, src in zip(dsts, srcs, strict=True)
    ]
    kept: list[tuple[View, View]] = []
    room = LARGEST_HOST_COPY
    for dst, src, size in zip(dsts, srcs, sizes, strict=True):
        if size > room and kept:
            break
        kept.append((dst, src) if size <= room else _outer_part(dst, src, room / size))
        room -= size
    sides = zip(*kept, strict=True) if isinstance(arguments[0], tuple) else kept[0]
    return (*sides, *arguments[2:]), sum(dst.nbytes for dst, _ in kept) / max(sum(dst.nbytes for dst in dsts), 1) or 1


def _outer_part(dst: View, src: View, share: float) -> tuple[View, View]:
    shape = list(dst.shape)
    for dim in sorted(range(len(shape)), key=dst.stride.__getitem__, reverse=True):
        shape[dim] = max(int(dst.shape[dim] * share), 1)
        share *= dst.shape[dim] / shape[dim]
        if share >= 1:
            break
    src_shape = tuple(map(min, src.shape, shape[len(shape) - len(src.shape) :]))
    return dataclasses.replace(dst, shape=tuple(shape)), dataclasses.replace(src, shape=src_shape)


def _without_wide_gaps(view: View) -> View:
    """Each gap that is longer than the alignment keeps only its remainder, or the alignment."""
    unit, strides, dropped = ALIGNMENT // view.dtype.itemsize, list(view.stride), False
    reach = 1
    for dim in sorted(range(len(strides)), key=strides.__getitem__):
        if view.shape[dim] > 1 and strides[dim] > reach + (0 if dropped else unit):
            strides[dim], dropped = reach + (strides[dim] - reach - 1) % unit + 1, True
        reach += (view.shape[dim] - 1) * strides[dim]
    return dataclasses.replace(view, stride=tuple(strides), offset=view.offset % ALIGNMENT)


def _span(views: Sequence[View]) -> range:
    return range(min(view.offset for view in views) // ALIGNMENT * ALIGNMENT, max(view.end for view in views))


def _is_compact(views: Sequence[View]) -> bool:
    return len(_span(views)) <= max(MOST_SPREAD * sum(view.nbytes for view in views), SMALL_BYTES)


class Scratch:
    """Views of one storage share one again, unless they lie far apart or have wide gaps. Then each gets its own."""

    def __init__(self, arguments: Sequence[Any]) -> None:
        by_storage: dict[int, dict[tuple[View, int], View]] = defaultdict(dict)
        for view in leaves(arguments, View):
            by_storage[view.storage][view, view.offset] = view
        groups = []
        for views in (list(found.values()) for found in by_storage.values()):
            if _is_compact(views):
                groups.append([(view, view) for view in views])
            else:
                groups += [[(view, view if _is_compact([view]) else _without_wide_gaps(view))] for view in views]
        made = [[view for _, view in group] for group in groups]
        on_host = sum(len(_span(views)) for views in made if views[0].device.type == "cpu")
        if on_host > MOST_HOST_BYTES or not all(map(_is_compact, made)):
            raise TooLargeError
        self._mappings: list[mmap.mmap] = []
        self._tensors: dict[tuple[int, View, int], torch.Tensor] = {}
        for group, views in zip(groups, made, strict=True):
            span = _span(views)
            storage = self._zeros(len(span), views[0]).untyped_storage()
            for noted, view in group:
                blank, offset = torch.empty(0, dtype=view.dtype, device=view.device), view.offset - span.start
                tensor = blank.set_(storage, offset // view.dtype.itemsize, view.shape, view.stride)
                self._tensors[noted.storage, noted, noted.offset] = tensor
        self.values = [self._make(argument) for argument in arguments]

    def _zeros(self, size: int, like: View) -> torch.Tensor:
        if like.device.type != "cpu" or like.is_pinned or size == 0:
            return torch.zeros(size, dtype=torch.uint8, device=like.device, pin_memory=like.is_pinned)
        self._mappings.append(mmap.mmap(-1, size, mmap.MAP_PRIVATE))
        return torch.frombuffer(self._mappings[-1], dtype=torch.uint8).zero_()

    def _make(self, value: Any) -> Any:
        if isinstance(value, View):
            return self._tensors[value.storage, value, value.offset]
        return [self._make(item) for item in value] if isinstance(value, tuple) else value

    def drop_host_pages(self) -> None:
        """The next write to the pageable tensors then takes page faults, as one to a new tensor does."""
        for mapping in self._mappings:
            mapping.madvise(mmap.MADV_DONTNEED)
