"""Chooses the GPU architectures to compile for."""

import ctypes
import os
import re
from dataclasses import dataclass

OLDEST = 80
# A cubin also runs on the later GPUs of its major version, except on a Jetson's, which needs its own.
CUBINS, JETSONS = (80, 90, 100, 120), (87, 88, 101, 110)
ORIN, THOR = 87, 110  # the Jetsons that we compile for. CUDA 12 calls Thor 10.1
# As in torch.
NAMED = {
    "Kepler+Tesla": "3.7",
    "Kepler": "3.5+PTX",
    "Maxwell+Tegra": "5.3",
    "Maxwell": "5.0;5.2+PTX",
    "Pascal": "6.0;6.1+PTX",
    "Volta+Tegra": "7.2",
    "Volta": "7.0+PTX",
    "Turing": "7.5+PTX",
    "Ampere+Tegra": "8.7",
    "Ampere": "8.0;8.6+PTX",
    "Ada": "8.9+PTX",
    "Hopper": "9.0+PTX",
    "Blackwell+Tegra": "11.0",
    "Blackwell": "10.0;12.0+PTX",
    "Rubin": "10.7+PTX",
}
CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76


@dataclass(frozen=True)
class Architectures:
    cubins: tuple[int, ...]
    ptx: bool  # whether to embed the 8.0 PTX, which the driver compiles for any later GPU

    @property
    def names(self) -> list[str]:
        return [f"{arch // 10}.{arch % 10}" for arch in self.cubins] + (["8.0 PTX"] if self.ptx else [])


DEFAULT = Architectures(CUBINS, ptx=True)
EVERY_ONE = ";".join(str(arch / 10) for arch in sorted((*CUBINS, ORIN, THOR))) + "+PTX"


def _cubin_for(capability: int) -> int | None:
    if capability in JETSONS:
        return capability if capability in (ORIN, THOR) else None
    return capability // 10 * 10 if capability // 10 * 10 in CUBINS else None


def _from_capabilities(capabilities: list[int], ptx: bool) -> Architectures:
    cubins = {capability: _cubin_for(capability) for capability in sorted(capabilities)}
    for capability in (capability for capability, cubin in cubins.items() if cubin is None):
        outcome = "fall back to aten" if capability < OLDEST else "get the 8.0 PTX, which their driver compiles"
        print(f"gemscopy: skipping compute capability {capability / 10}, which has no cubin; such GPUs {outcome}")
        ptx |= capability >= OLDEST
    built = {cubin for cubin in cubins.values() if cubin is not None}
    # The 8.0 cubin comes with the PTX at no cost.
    return (
        Architectures(tuple(sorted(built | {OLDEST})), True)
        if ptx or not built
        else Architectures(tuple(sorted(built)), False)
    )


def parse(text: str) -> Architectures:
    """Reads a value of TORCH_CUDA_ARCH_LIST."""
    expanded = re.sub("|".join(map(re.escape, NAMED)), lambda name: NAMED[name[0]], text)
    capabilities: list[int] = []
    for entry in filter(None, re.split(r"[;,\s]+", expanded)):
        if entry == "native":
            capabilities += present_capabilities() or DEFAULT.cubins
        elif match := re.fullmatch(r"(\d+)\.(\d)[af]?(\+PTX)*", entry):
            capabilities.append(int(match[1] + match[2]))
        else:
            raise SystemExit(
                f"gemscopy: TORCH_CUDA_ARCH_LIST={text!r} holds {entry!r}; write entries like 9.0, 8.0+PTX or Hopper"
            )
    return _from_capabilities(capabilities, "+PTX" in expanded)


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
    present = present_capabilities()
    return _from_capabilities(present, ptx=False) if present else DEFAULT
