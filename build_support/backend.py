"""setuptools' build backend, except that it asks for torch and a newer assembler only where they are needed."""

from typing import Any

from setuptools.build_meta import (
    build_editable,
    build_sdist,
    build_wheel,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

from . import architectures
from .torch_install import REQUIREMENT, find_torches

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]

# Triton 3.6 brings CUDA 12.9's, which does not know compute capability 11.0.
THOR_ASSEMBLER = "nvidia-cuda-nvcc==13.0.*"


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    assembler = [THOR_ASSEMBLER] if architectures.THOR in architectures.choose().cubins else []
    return assembler if find_torches() else [*assembler, REQUIREMENT]


get_requires_for_build_editable = get_requires_for_build_wheel
