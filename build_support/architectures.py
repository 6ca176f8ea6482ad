"""Chooses the GPU architectures to compile for."""

import ctypes
import os
import re
import sys
from dataclasses import dataclass

OLDEST = 80
NAMED = {"Ampere": "8.0;8.6+PTX", "Ada": "8.9+PTX", "Hopper": "9.0+PTX", "Blackwell": "10.0;12.0+PTX"}
CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76


@dataclass(frozen=True)
class Architectures:
    cubins: tuple[int, ...]
    ptx: bool  # whether to embed the 8.0 PTX, which the driver compiles for any later GPU

    @property
    def names(self) -> list[str]:
        return [f"{arch // 10}.{arch % 10}" for arch in self.cubins] + (["8.0 PTX"] if self.ptx else [])


DEFAULT = Architectures((80, 90, 100, 120), ptx=True)


def _from_capabilities(capabilities: list[int], ptx: bool) -> Architectures:
    for old in sorted({capability for capability in capabilities if capability < OLDEST}):
        print(f"gemscopy: no kernels for compute capability {old / 10}; such GPUs fall back to aten", file=sys.stderr)
    # One 8.0 cubin serves every 8.x GPU.
    cubins = {OLDEST if capability < 90 else capability for capability in capabilities if capability >= OLDEST}
    return Architectures(tuple(sorted(cubins | ({OLDEST} if ptx else set()))), ptx)


def parse(text: str) -> Architectures:
    """Reads a value of TORCH_CUDA_ARCH_LIST."""
    expanded = re.sub(r"[A-Z][a-z]+", lambda name: NAMED.get(name[0], name[0]), text)
    capabilities = []
    for entry in filter(None, re.split(r"[;,\s]+", expanded)):
        match = re.fullmatch(r"(\d+)\.(\d)[af]?(\+PTX)*", entry)
        if match is None:
            raise SystemExit(
                f"gemscopy: TORCH_CUDA_ARCH_LIST={text!r} holds {entry!r}; write entries like 9.0 or 8.0+PTX"
            )
        capabilities.append(int(match[1] + match[2]))
    chosen = _from_capabilities(capabilities, "+PTX" in expanded)
    if not chosen.cubins:
        raise SystemExit(f"gemscopy: TORCH_CUDA_ARCH_LIST={text!r} names no architecture from 8.0 up")
    return chosen


def present_capabilities() -> list[int]:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return []
    count, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    if driver.cuInit(0) != 0 or driver.cuDeviceGetCount(ctypes.byref(count)) != 0:
        return []
    capabilities = []
    for device in range(count.value):
        driver.cuDeviceGetAttribute(ctypes.byref(major), CAPABILITY_MAJOR, device)
        driver.cuDeviceGetAttribute(ctypes.byref(minor), CAPABILITY_MINOR, device)
        capabilities.append(10 * major.value + minor.value)
    return capabilities


def choose() -> Architectures:
    if text := os.environ.get("TORCH_CUDA_ARCH_LIST", "").strip():
        return parse(text)
    present = _from_capabilities(present_capabilities(), ptx=False)
    return present if present.cubins else DEFAULT
