"""Follows the captures and replays of CUDA graphs, by standing in for three methods of torch's class."""

import functools
import weakref
from collections.abc import Callable
from typing import Any

import torch

_METHODS = ("capture_begin", "capture_end", "replay")
_originals: dict[str, Any] = {}
_capturing: list["weakref.ref[Any]"] = []


def being_captured() -> Any:
    """The graph whose capture began last, or None."""
    return _capturing[-1]() if _capturing else None


def follow(on_capture: Callable[[Any], None], on_replay: Callable[[Any], None]) -> None:
    def capture_begin(graph: Any, *arguments: Any, **options: Any) -> Any:
        result = begin(graph, *arguments, **options)
        _capturing.append(weakref.ref(graph))
        on_capture(graph)
        return result

    def capture_end(graph: Any, *arguments: Any, **options: Any) -> Any:
        _capturing[:] = [one for one in _capturing if one() is not graph]
        return end(graph, *arguments, **options)

    def replay(graph: Any, *arguments: Any, **options: Any) -> Any:
        result = run(graph, *arguments, **options)
        on_replay(graph)
        return result

    if not _originals:
        _originals.update({name: getattr(torch.cuda.CUDAGraph, name) for name in _METHODS})
        begin, end, run = _originals.values()
        for name, method in zip(_METHODS, (capture_begin, capture_end, replay), strict=True):
            setattr(torch.cuda.CUDAGraph, name, functools.wraps(_originals[name])(method))


def stop_following() -> None:
    while _originals:
        setattr(torch.cuda.CUDAGraph, *_originals.popitem())
    _capturing.clear()
