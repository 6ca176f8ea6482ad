"""Registers our lowerings and passes once Inductor is imported, which takes seconds and most programs never do."""

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from . import _native
from ._optional import optional

FUSION = "the fusing of named ops under torch.compile"
SUM_PASSES = "the speeding up of gradients under torch.compile"
# Inductor imports this after its lowerings, and before it lowers a graph.
TRIGGER = "torch._inductor.graph"


def _teach_inductor() -> None:
    with optional(FUSION):
        importlib.import_module("gemscopy._lowerings")
    with optional(SUM_PASSES):
        importlib.import_module("gemscopy._sum_passes")


class _AfterImport:
    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name != TRIGGER:
            return None
        sys.meta_path.remove(self)
        spec: Any = importlib.util.find_spec(name)
        if spec is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_teach(module: ModuleType) -> None:
            execute(module)
            _teach_inductor()

        spec.loader.exec_module = execute_and_teach
        return spec  # type: ignore[no-any-return]


def teach_inductor_when_imported() -> None:
    if _native.failure is None:
        _teach_inductor() if TRIGGER in sys.modules else sys.meta_path.insert(0, _AfterImport())
