"""What pyproject.toml cannot say: the native build, and the torches that a wheel is tied to."""

import shutil
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build import build
from setuptools.command.build_ext import build_ext

sys.path.insert(0, str(Path(__file__).resolve().parent))

from build_support import native
from build_support.torch_install import REQUIREMENT, build_tag_for, find_torches, require_torches, requirement_for


class BuildAfresh(build):
    def run(self) -> None:
        shutil.rmtree(self.build_lib, ignore_errors=True)  # or files that an earlier build left would be shipped
        super().run()


class BuildNative(build_ext):
    def run(self) -> None:
        native.build(require_torches(), Path(self.get_ext_fullpath("gemscopy._C")).resolve().parent)


series = [] if "sdist" in sys.argv else [torch.series for torch in find_torches()]
setup(
    ext_modules=[Extension("gemscopy._C", sources=[])],
    cmdclass={"build": BuildAfresh, "build_ext": BuildNative},
    install_requires=[requirement_for(series) if series else REQUIREMENT],
    options={"bdist_wheel": {"build_number": build_tag_for(series)}} if series else {},
)
