"""Builds the kernels' library and, for each torch, libgemscopy.so and the Python module.

Ninja and the kernel compiler redo only what changed.
"""

import hashlib
import importlib.util
import itertools
import json
import math
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from pathlib import Path

from . import architectures
from .torch_install import SUPPORTED, Torch, number_of

ROOT = Path(__file__).resolve().parent.parent
SOURCES = ROOT / "csrc"
MODULE = "_C" + sysconfig.get_config_var("EXT_SUFFIX")
KERNELS = "libgemscopy_kernels.so"
# The library's folders, each above the next. The Python module sits above them all.
TORCH_LAYERS, PLAIN_LAYERS = ("dispatch", "ops", "engine"), ("launch", "cpu", "plan", "layout")
# Precompiled, since parsing them is most of the work of compiling a file that uses torch.
TORCH_HEADERS = """
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/autograd/VariableTypeUtils.h>
#include <torch/csrc/autograd/functions/utils.h>
#include <torch/csrc/autograd/generated/Functions.h>
#include <torch/library.h>
"""
# Precompiled or not, their templates cost seconds in each translation unit, so a folder's files share a few units.
FILES_PER_UNIT = 7
# Those whose kernels are tested. pyproject.toml asks for the first wherever it has a wheel.
TRITONS = ("3.6", "3.9")
INSTALL_TOOLS = f"pip install ninja 'triton=={TRITONS[sys.version_info >= (3, 15)]}.*'"


def _jobs() -> int:
    return int(os.environ.get("MAX_JOBS") or len(os.sched_getaffinity(0)))


def check_triton(version: str) -> None:
    if ".".join(version.split(".")[:2]) not in TRITONS:
        raise SystemExit(
            f"gemscopy's kernels are tested with Triton {' and '.join(TRITONS)}, but this is {version}: "
            f"let pip build in isolation, or run {INSTALL_TOOLS}"
        )


def _require_tools() -> tuple[list[str], str]:
    """The C++ compiler's command and ninja's path."""
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    if shutil.which(compiler[0]) is None:
        raise SystemExit(f"gemscopy needs a C++20 compiler, and found no {compiler[0]!r}: install g++, or set CXX")
    ninja = shutil.which("ninja", path=os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")]))
    if ninja is None or importlib.util.find_spec("triton") is None:
        raise SystemExit(f"gemscopy needs Triton and ninja to build without isolation: run {INSTALL_TOOLS}")
    check_triton(importlib.import_module("triton").__version__)
    return compiler, ninja


def _command(words: Iterable[object]) -> str:
    return shlex.join(map(str, words)).replace("$", "$$")


def _path(path: Path) -> str:
    return str(path).replace("$", "$$").replace(" ", "$ ").replace(":", "$:")


def _write_if_changed(path: Path, text: str) -> None:
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)


def _write_torch_units(work: Path) -> list[Path]:
    """Source files that between them include every file of the layers that use torch."""
    units = []
    for folder in (folder for layer in TORCH_LAYERS for folder in sorted((SOURCES / layer).glob("**/"))):
        sources = sorted(folder.glob("*.cpp"))
        count = math.ceil(len(sources) / FILES_PER_UNIT)
        for index in range(count):
            units.append(work / f"{'_'.join(folder.relative_to(SOURCES).parts)}_{index}.cpp")
            includes = (f'#include "{source.relative_to(SOURCES)}"\n' for source in sources[index::count])
            _write_if_changed(units[-1], "".join(includes))
    return units


def _plain_objects(generated: Path) -> dict[str, Path]:
    """What every torch's library shares, and so is compiled once."""
    sources = (source for layer in PLAIN_LAYERS for source in sorted((SOURCES / layer).rglob("*.cpp")))
    objects = {str(source.relative_to(SOURCES).with_suffix(".o")): source for source in sources}
    return objects | {"variant_table.o": generated / "variant_table.cpp"}


def _shared_rules(compiler: list[str], generated: Path) -> str:
    flags = ["-std=c++20", "-O2", "-DNDEBUG", "-fPIC", "-fvisibility=hidden", "-Wall", "-Wextra"]
    flags += [f"-I{folder}" for folder in (SOURCES, SOURCES / "include", generated)]
    flags += shlex.split(os.environ.get("CXXFLAGS", ""))
    link = ["-shared", "-s", *shlex.split(os.environ.get("LDFLAGS", ""))]
    builds = "".join(f"build {name}: compile {_path(source)}\n" for name, source in _plain_objects(generated).items())
    return f"""
rule compile
  command = {_command([*compiler, *flags])} $flags -MMD -MF $out.d -c $in -o $out
  depfile = $out.d
  deps = gcc
  description = compiling $out
rule link
  command = {_command(compiler)} $in -o $out {_command(link)} $libraries
  description = linking $out
{builds}
build image_table.o: compile {_path(generated / "image_table.cpp")}
build {KERNELS}: link image_table.o
  libraries = -Wl,-soname,{KERNELS}
"""


def _folder_of(torch: Torch) -> str:
    return f"torch-{torch.version}"


def _rules_for(torch: Torch, generated: Path, units: list[Path]) -> str:
    folder, python = _folder_of(torch), sys.implementation.cache_tag
    flags = _command(["-isystem", torch.root / "include", f"-DGEMSCOPY_NEWEST_READ_TORCH={number_of(SUPPORTED[-1])}"])
    search = _command([f"-L{torch.root / 'lib'}"])
    objects = {f"{folder}/{unit.stem}.o": unit for unit in units}
    builds = "".join(
        f"build {name}: compile {_path(unit)} | {folder}/torch_headers.h.gch\n"
        f"  flags = {flags} -include {folder}/torch_headers.h\n"
        for name, unit in objects.items()
    )
    # The libraries find torch's beside their own package. Ours is never unloaded, since its threads never end.
    return f"""
build {folder}/torch_headers.h.gch: compile {folder}/torch_headers.h
  flags = {flags}
{builds}
build {folder}/libgemscopy.so: link {" ".join([*objects, *_plain_objects(generated)])} {KERNELS}
  libraries = -Wl,-soname,libgemscopy.so -Wl,-z,defs,-z,nodelete -pthread {search} -ltorch_cpu -lc10 -ldl $
    '-Wl,-rpath,$$ORIGIN/..:$$ORIGIN/../../../torch/lib'
build {folder}/module.{python}.o: compile {_path(SOURCES / "python" / "module.cpp")}
  flags = {flags} {_command(["-isystem", sysconfig.get_path("include")])}
build {folder}/{MODULE}: link {folder}/module.{python}.o {folder}/libgemscopy.so
  libraries = {search} -ltorch_python -ltorch_cpu -lc10 '-Wl,-rpath,$$ORIGIN:$$ORIGIN/../../../torch/lib'
"""


def _install(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(source, target)


def build(torches: Sequence[Torch], package: Path) -> None:
    """Puts the binaries, the C++ header and a record of the build into the package folder."""
    compiler, ninja = _require_tools()
    targets = architectures.choose()
    # Each compiler has a folder, so that builds by one do not undo another's.
    work = ROOT / "build" / f"objects-{hashlib.sha256(shlex.join(compiler).encode()).hexdigest()[:8]}"
    generated, series = work / "generated", [torch.series for torch in torches]
    print(f"gemscopy: building for torch {', '.join(series)} and GPUs {', '.join(targets.names)}", flush=True)
    if any(torch.is_rocm for torch in torches):
        print("gemscopy: this torch is built for ROCm, so every op will fall back to aten", flush=True)
    kernels = [sys.executable, "-m", "aot_kernels", "--images", ROOT / "build" / "kernels", "--sources", generated]
    kernels += ["--jobs", str(_jobs()), "--arch", *map(str, targets.cubins), *(["--ptx"] if targets.ptx else [])]
    subprocess.run([str(word) for word in kernels], cwd=ROOT, check=True)
    rules, units = _shared_rules(compiler, generated), _write_torch_units(work)
    for torch in torches:
        _write_if_changed(work / _folder_of(torch) / "torch_headers.h", TORCH_HEADERS)
        rules += _rules_for(torch, generated, units)
    (work / "build.ninja").write_text(rules)
    with (ROOT / "build" / "compile_commands.json").open("w") as commands:
        subprocess.run([ninja, "-t", "compdb", "compile"], cwd=work, stdout=commands, check=True)
    progress = {**os.environ, "NINJA_STATUS": "gemscopy: [%f/%t] "}
    subprocess.run([ninja, "-j", str(_jobs())], cwd=work, env=progress, check=True)

    # Not written over: a running process may have the old files mapped, and some may be for other torches.
    shutil.rmtree(package / "lib", ignore_errors=True)
    _install(work / KERNELS, package / "lib" / KERNELS)
    for torch, name in itertools.product(torches, ("libgemscopy.so", MODULE)):
        _install(work / _folder_of(torch) / name, package / "lib" / f"torch-{torch.series}" / name)
    _install(SOURCES / "include" / "gemscopy" / "gemscopy.h", package / "include" / "gemscopy" / "gemscopy.h")
    triton = importlib.import_module("triton").__version__
    record = {"torch": series, "triton": triton, "architectures": targets.names}
    (package / "build.json").write_text(json.dumps(record))
