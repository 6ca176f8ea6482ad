"""Fetches the compiler and the torches, builds the wheel, and checks that an index would take it."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from ..native import ROOT
from ..torch_install import ROOTS_VARIABLE, SUPPORTED
from .options import parse_arguments
from .toolchain import GLIBC, PLATFORM_TAG, fetch_toolchain
from .torches import LIBRARIES, fetch_torch, is_fetched, published_series

WORK = ROOT / "build" / "wheel"
TORCHES = WORK / "torch"
MOST_BYTES = 20e6


def choose_series(asked: list[str] | None) -> list[str]:
    wanted = asked or list(SUPPORTED)
    missing = [series for series in wanted if not is_fetched(series, TORCHES)]
    unpublished = sorted(set(missing) - published_series()) if missing else []
    if unpublished:
        lack = f"gemscopy: the package index has no torch {' or '.join(unpublished)} for this Python"
        if asked or unpublished == wanted:
            raise SystemExit(lack)
        print(f"{lack}, so the wheel goes without")
    if count := len(missing) - len(unpublished):
        print(f"gemscopy: downloading about {0.55 * count:.1f} GB of torch", flush=True)
    return [series for series in wanted if series not in unpublished]


def build_wheel(variables: dict[str, str], folder: str) -> Path:
    """Shows our own lines of progress, and the tools' only if they fail."""
    command = [sys.executable, "-m", "build", "--wheel", "--outdir", folder, str(ROOT)]
    command.append(f"--config-setting=--build-option=--plat-name={PLATFORM_TAG}")
    lines = []
    with subprocess.Popen(
        command, env=os.environ | variables, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        for line in process.stdout or ():
            lines.append(line)
            if line.startswith("gemscopy: "):
                print(line, end="", flush=True)
    if process.returncode != 0:
        raise SystemExit("".join(lines[-80:]))
    return next(Path(folder).glob("*.whl"))


def check_wheel(wheel: Path) -> None:
    subprocess.run([sys.executable, "-m", "twine", "check", "--strict", wheel], check=True)
    shown = subprocess.check_output([sys.executable, "-m", "auditwheel", "show", "--json", wheel])
    audit = json.loads(shown)
    # auditwheel cannot be told that torch's libraries come with torch, so its overall tag says nothing.
    glibc, libraries = re.findall(r"^manylinux_2_(\d+)", audit["sym_tag"]), set(audit["external_libs"])
    if not glibc or int(glibc[0]) > int(GLIBC.partition(".")[2]) or not libraries <= set(LIBRARIES):
        raise SystemExit(f"gemscopy: the wheel is no {PLATFORM_TAG}: it needs {audit['sym_tag']} and {libraries}")
    if wheel.stat().st_size > MOST_BYTES:
        raise SystemExit(f"gemscopy: the wheel has {wheel.stat().st_size} bytes, and may have {MOST_BYTES:.0f}")


def main() -> None:
    options = parse_arguments()
    options.out.mkdir(parents=True, exist_ok=True)
    roots = [fetch_torch(series, TORCHES) for series in choose_series(options.torch)]
    variables = {ROOTS_VARIABLE: os.pathsep.join(map(str, roots)), "TORCH_CUDA_ARCH_LIST": options.arch}
    variables |= fetch_toolchain(WORK)
    with tempfile.TemporaryDirectory() as folder:
        wheel = build_wheel(variables, folder)
        check_wheel(wheel)
        made = Path(shutil.move(wheel, options.out / wheel.name))
    print(f"gemscopy: wrote {made}, of {made.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
