"""A compiler from conda-forge whose binaries load wherever torch's do."""

import asyncio
import platform
import shlex
from pathlib import Path

import rattler

GLIBC = "2.28"
PLATFORM_TAG = f"manylinux_{GLIBC.replace('.', '_')}_{platform.machine()}"
CONDA_PLATFORM = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}[platform.machine()]
# No newer than the C++ library of RHEL 8.
OLD_RUNTIME = "libstdcxx-ng ==7.5.0"


async def _install(packages: list[str], prefix: Path) -> None:
    if (done := prefix / "installed.txt").exists() and done.read_text() == repr(packages):
        return
    print(f"gemscopy: fetching {' and '.join(packages)} from conda-forge", flush=True)
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix)
    done.write_text(repr(packages))


def fetch_toolchain(folder: Path) -> dict[str, str]:
    """The variables with which the build uses it."""
    compiler, runtime, linked = folder / "compiler", folder / "old-runtime", folder / "linked"
    asyncio.run(_install([f"gxx_impl_{CONDA_PLATFORM} 12.4.*", f"sysroot_{CONDA_PLATFORM} {GLIBC}.*"], compiler))
    asyncio.run(_install([OLD_RUNTIME], runtime))
    for specs in compiler.glob("lib/gcc/*/*/specs"):  # they would put this folder on each binary's library path
        specs.unlink()
    # As RHEL's own newer compilers do: what the old library lacks is linked in from the new one, and hidden.
    old, new = next(runtime.rglob("libstdc++.so.6")), next(compiler.rglob("libstdc++.a"))
    linked.mkdir(exist_ok=True)
    (linked / "libstdc++.so").write_text(f'INPUT("{old}" "{new}")\n')
    return {
        "CXX": shlex.quote(str(compiler / "bin" / f"{platform.machine()}-conda-linux-gnu-g++")),
        # It comes before torch's libraries, which export some of the same symbols, and not the same in every build.
        "LDFLAGS": shlex.join([f"-L{linked}", "-lstdc++", "-Wl,--exclude-libs,ALL"]),
    }
