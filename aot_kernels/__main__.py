"""Compiles every variant and writes the C++ tables. The build runs this; it needs no GPU."""

import argparse
from pathlib import Path

from .compiler.cpp_tables import PTX_ARCH, images_source, write_if_changed, write_planner_table
from .compiler.cubins import Image, build
from .compiler.variants import VARIANTS


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m aot_kernels", description=__doc__)
    parser.add_argument("--arch", type=int, nargs="+", required=True, help="compute capabilities, such as 80 90")
    parser.add_argument("--ptx", action="store_true", help="also embed PTX for all other GPUs")
    parser.add_argument("--images", type=Path, required=True, help="where cubins are kept between builds")
    parser.add_argument("--sources", type=Path, required=True, help="where the C++ tables go")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()

    archs = sorted({*options.arch, *([PTX_ARCH] if options.ptx else [])})
    images = [Image(variant, arch, options.images) for arch in archs for variant in VARIANTS]
    print(f"gemscopy: compiled {build(images, options.jobs)} of {len(images)} kernels; the rest were up to date")
    write_planner_table(options.sources)
    write_if_changed(options.sources / "image_table.cpp", images_source(options.images, archs, options.ptx))


if __name__ == "__main__":
    main()
