"""Inductor passes that put aten's sums, which the override serves, in place of slower loops of atomics.

The graph names no op of ours, so it stays right with the override off.
"""

import weakref
from pathlib import Path
from typing import Any

import torch
from torch._guards import TracingContext
from torch._inductor import config
from torch._inductor.codegen import common
from torch._inductor.custom_graph_pass import CustomGraphModulePass, get_hash_for_files
from torch._inductor.fx_passes import joint_graph
from torch._inductor.pattern_matcher import CallFunctionVarArgs, Match, register_graph_pattern
from torch._inductor.virtualized import V

from .._compile import SUM_PASSES
from .._optional import has_failed, optional
from .._override import enabled_ops
from . import indexed, upsampling

OPS = frozenset({*indexed.OPS, *upsampling.OPS})
_served_in: weakref.WeakKeyDictionary[TracingContext, frozenset[str]] = weakref.WeakKeyDictionary()


def served_ops() -> frozenset[str]:
    """Those of the override as this compile began. Its backward graph is compiled later, under the same cache key."""
    context = TracingContext.try_get()
    if context is None or V.aot_compilation is True or config.cpp_wrapper:
        return frozenset()
    if context not in _served_in:
        is_wanted = not has_failed(SUM_PASSES) and not torch.are_deterministic_algorithms_enabled()
        _served_in[context] = OPS.intersection((is_wanted and enabled_ops()) or ())
    return _served_in[context]


class SumPass(CustomGraphModulePass):
    """It takes the device's slot, and leaves those of `torch._inductor.config` to the user."""

    def __init__(self, earlier: CustomGraphModulePass | None) -> None:
        self.earlier = earlier

    def __call__(self, module: torch.fx.GraphModule) -> None:
        if self.earlier is not None:
            self.earlier(module)
        with optional(SUM_PASSES):
            indexed.replace_loops(module.graph, served_ops())

    def uuid(self) -> Any:
        earlier = self.earlier and self.earlier.uuid()
        with optional(SUM_PASSES):
            if served := served_ops():
                return (
                    earlier,
                    sorted(served),
                    get_hash_for_files(tuple(sorted(map(str, Path(__file__).parent.glob("*.py"))))),
                )
        return earlier


def _replace_upsampling(match: Match, *_: Any, **__: Any) -> None:
    with optional(SUM_PASSES):
        (node,) = match.nodes
        # Only the device's pass puts the setting into the caches' keys.
        if isinstance(common.custom_backend_passes.get(node.meta["val"].device.type), SumPass):
            upsampling.replace_loop(node, served_ops())


def register_for(device_type: str) -> None:
    common.init_backend_registration()  # which would otherwise empty the slot later
    if hasattr(common.init_backend_registration, "cache_clear"):  # before torch 2.15, it would miss later backends
        common.init_backend_registration.cache_clear()
    common.custom_backend_passes[device_type] = SumPass(common.custom_backend_passes.get(device_type))


# The gradient of upsampling can be recognised only before the partition, which may save its indices.
register_graph_pattern(CallFunctionVarArgs(indexed.INDEX_PUTS), pass_dict=joint_graph.patterns)(_replace_upsampling)
register_for("cuda")
