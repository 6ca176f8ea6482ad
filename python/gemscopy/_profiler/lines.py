"""Names the line of a program that a call came from. csrc/python/lines.h finds it."""

import os
import sys
import sysconfig
from pathlib import Path

import torch

from .. import _native

Place = tuple[str, int] | None  # a file and a line
# In the user's own code, in the library through which it made the call, and whether it is that line's gradient.
Origin = tuple[Place, Place, bool]


def folders() -> tuple[list[str], list[str]]:
    """Those of torch and gemscopy, and those of other libraries."""
    framework = [f"{Path(file).parent}{os.sep}" for file in (torch.__file__, _native.__file__)]
    return framework, ["<frozen", *(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib"))]


def _name_of(file: str) -> str:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    cell = shell and shell.compile.format_code_name(file)
    return " ".join(cell) if cell else file


def line_of(origin: Origin) -> str:
    own, library, is_backward = origin
    places = [f"{_name_of(own[0])}:{own[1]}"] if own else []
    places += [f"{os.path.basename(library[0])}:{library[1]}"] if library else []
    if not is_backward:
        return ", through ".join(places) or "code without a line of Python"
    if places:
        return f"{', through '.join(places)} (backward)"
    node = torch._C._current_autograd_node()
    return "the gradients of parameters" if "AccumulateGrad" in node.name() else f"{node.name()} (backward)"
