"""Fetches what a build needs of each torch: its headers and three libraries."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

LIBRARIES = ("libc10.so", "libtorch_cpu.so", "libtorch_python.so")
NEEDED = ("torch/version.py", "torch/include/", *(f"torch/lib/{name}" for name in LIBRARIES))
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]


def is_fetched(series: str, folder: Path) -> bool:
    return (folder / series).exists()


def published_series() -> set[str]:
    """Those that the package index has for this Python."""
    listed = subprocess.run([*PIP, "index", "versions", "--json", "torch"], stdout=subprocess.PIPE, check=True)
    return {".".join(version.split(".")[:2]) for version in json.loads(listed.stdout)["versions"]}


def fetch_torch(series: str, folder: Path) -> Path:
    """Takes the first release of the series, since the later ones keep all of its symbols."""
    if not is_fetched(series, folder):
        print(f"gemscopy: fetching torch {series}", flush=True)
        unfinished = folder / f"{series}.unfinished"
        download = ["download", "--no-deps", "--only-binary=:all:", "--dest", str(unfinished), f"torch=={series}.0"]
        subprocess.run([*PIP, *download], check=True)
        (wheel,) = unfinished.glob("*.whl")
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(unfinished, [name for name in archive.namelist() if name.startswith(NEEDED)])
        wheel.unlink()
        unfinished.rename(folder / series)
    return folder / series / "torch"
