"""Loads the native library for the torch in use, or says once why it cannot."""

import importlib
import json
import sys
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import torch

PACKAGE = Path(__file__).parent
REMEDY = (
    "Install a wheel that holds this torch, or build for it: "
    "pip install --force-reinstall --no-deps --no-cache-dir <gemscopy's source folder, sdist or git URL>"
)
REASON = "no_native_library"


def build_record() -> dict[str, Any]:
    record: dict[str, Any] = json.loads((PACKAGE / "build.json").read_text())
    return record


def _load() -> Any:
    # Checked first, since another minor version fails on a missing symbol or, worse, does not.
    built_for, series = build_record()["torch"], ".".join(torch.__version__.split(".")[:2])
    if series not in built_for:
        raise ImportError(f"it was built for torch {', '.join(built_for)}, but torch {torch.__version__} is installed")
    sys.modules["gemscopy"].__path__.append(str(PACKAGE / "lib" / f"torch-{series}"))
    return importlib.import_module("gemscopy._C")


class _Absent:
    """Stands in for the module's fast calls, and declines them all."""

    def __getattr__(self, name: str) -> Any:
        return lambda *arguments: NotImplemented


# The calls that Python hands to aten, by reason.
unserved: Counter[str] = Counter()
failure: str | None = None
try:
    module: Any = _load()
except (ImportError, OSError, ValueError, KeyError) as error:
    module = _Absent()
    failure = f"gemscopy cannot load its native library: {error}. Its functions fall back to aten. {REMEDY}"
    warnings.warn(failure, RuntimeWarning, stacklevel=2)
