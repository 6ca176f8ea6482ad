"""Finds the torches to build against, without importing them."""

import os
import re
import runpy
import site
import sys
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

# The minor versions whose CUDA kernels we have read, and so know the override to follow.
SUPPORTED = tuple(f"2.{minor}" for minor in range(11, 17))
REQUIREMENT = f"torch>={SUPPORTED[0]}"
ROOTS_VARIABLE = "GEMSCOPY_BUILD_TORCH_ROOTS"  # how scripts/wheel hands the build its torches


def number_of(series: str) -> int:
    """211 for "2.11"."""
    major, minor = series.split(".")
    return 100 * int(major) + int(minor)


def series_of(number: int) -> str:
    return f"{number // 100}.{number % 100}"


@dataclass(frozen=True)
class Torch:
    root: Path
    version: str
    is_rocm: bool

    @property
    def series(self) -> str:
        """A binary uses torch's C++ ABI, which holds for one minor version."""
        return ".".join(re.findall(r"\d+", self.version)[:2])


def requirement_for(series: Sequence[str]) -> str:
    """Admits these minor versions, and no other."""
    numbers = sorted(map(number_of, series))
    if len(numbers) == 1:
        return f"torch=={series[0]}.*"
    gaps = (f",!={series_of(number)}.*" for number in range(numbers[0], numbers[-1]) if number not in numbers)
    return f"torch>={series_of(numbers[0])},<{series_of(numbers[-1] + 1)}{''.join(gaps)}"


def build_tag_for(series: Sequence[str]) -> str | None:
    """Names the torches in the file name of a wheel that lacks some."""
    return None if tuple(series) == SUPPORTED else f"0_torch{'_'.join(series)}"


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


def find_torches() -> list[Torch]:
    if roots := os.environ.get(ROOTS_VARIABLE):
        return [torch_in(Path(root)) for root in roots.split(os.pathsep)]
    return list(filter(None, [find_torch()]))


def require_torches() -> list[Torch]:
    torches = find_torches()
    if not torches:
        raise SystemExit(f"gemscopy builds against torch, and none is installed: run pip install '{REQUIREMENT}'")
    if number_of(torches[0].series) < number_of(SUPPORTED[0]):
        raise SystemExit(f"gemscopy needs {REQUIREMENT}, but {torches[0].root} holds {torches[0].version}")
    return torches
