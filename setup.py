"""What pyproject.toml cannot say: the native build, and the torch that a wheel is tied to."""

import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

sys.path.insert(0, str(Path(__file__).resolve().parent))

from build_support import native
from build_support.torch_install import REQUIREMENT, find_torch, require_torch


class BuildNative(build_ext):
    def run(self) -> None:
        native.build(require_torch(), Path(self.get_ext_fullpath("gemscopy._C")).resolve().parent)


torch = None if "sdist" in sys.argv else find_torch()
setup(
    ext_modules=[Extension("gemscopy._C", sources=[])],
    cmdclass={"build_ext": BuildNative},
    install_requires=[torch.requirement if torch else REQUIREMENT],
)
