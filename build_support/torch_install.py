"""Finds the torch to build against, without importing it."""

import re
import runpy
import site
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

OLDEST = (2, 11)
REQUIREMENT = "torch>={}.{}".format(*OLDEST)


@dataclass(frozen=True)
class Torch:
    root: Path
    version: str
    is_rocm: bool

    @property
    def series(self) -> tuple[int, int]:
        major, minor = re.findall(r"\d+", self.version)[:2]
        return int(major), int(minor)

    @property
    def requirement(self) -> str:
        """A binary uses torch's C++ ABI, which holds for one minor version."""
        return "torch=={}.{}.*".format(*self.series)


def torch_in(root: Path) -> Torch:
    facts = runpy.run_path(str(root / "version.py"))
    return Torch(root.resolve(), facts["__version__"], facts.get("hip") is not None)


def find_torch() -> Torch | None:
    """Under pip's build isolation the user's packages are off sys.path, but their folders are known."""
    prefixes = [sys.prefix]
    configuration = Path(sys.prefix, "pyvenv.cfg")
    in_venv = configuration.exists()
    sees_system = not in_venv or "include-system-site-packages = true" in configuration.read_text()
    if in_venv and sees_system:
        prefixes.append(sys.base_prefix)
    user = [site.getusersitepackages()] if sees_system else []
    for folder in (*sys.path, sysconfig.get_path("platlib"), *user, *site.getsitepackages(prefixes)):
        root = Path(folder, "torch")
        if (root / "version.py").exists():
            return torch_in(root)
    return None


def require_torch() -> Torch:
    torch = find_torch()
    if torch is None:
        raise SystemExit(f"gemscopy builds against torch, and none is installed: run pip install '{REQUIREMENT}'")
    if torch.series < OLDEST:
        raise SystemExit(f"gemscopy needs {REQUIREMENT}, but {torch.root} holds {torch.version}")
    return torch
