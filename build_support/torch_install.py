"""Finds the torch to build against, without importing it."""

import ast
import re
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

    @property
    def series(self) -> tuple[int, int]:
        major, minor = re.findall(r"\d+", self.version)[:2]
        return int(major), int(minor)

    @property
    def requirement(self) -> str:
        """A binary uses torch's C++ ABI, which holds for one minor version."""
        return "torch=={}.{}.*".format(*self.series)


def _version_in(root: Path) -> str:
    for line in (root / "version.py").read_text().splitlines():
        if line.startswith("__version__"):
            return str(ast.literal_eval(line.partition("=")[2].strip()))
    raise RuntimeError(f"{root / 'version.py'} names no version")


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
            return Torch(root.resolve(), _version_in(root))
    return None


def require_torch() -> Torch:
    torch = find_torch()
    if torch is None:
        raise SystemExit(f"gemscopy builds against torch, and none is installed: run pip install '{REQUIREMENT}'")
    if torch.series < OLDEST:
        raise SystemExit(f"gemscopy needs {REQUIREMENT}, but {torch.root} holds {torch.version}")
    return torch
