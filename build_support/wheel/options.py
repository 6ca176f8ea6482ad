"""The command line. It needs nothing that must be fetched, so help and errors come at once."""

import argparse
import re
from pathlib import Path

from .. import architectures
from ..native import ROOT
from ..torch_install import SUPPORTED


def _series(text: str) -> list[str]:
    named = [".".join(re.findall(r"\d+", word)[:2]) for word in text.replace(",", " ").split()]
    if not named or not set(named) <= set(SUPPORTED):
        raise argparse.ArgumentTypeError(f"must be among {', '.join(SUPPORTED)}, but is {text!r}")
    return named


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/wheel",
        description="Builds a manylinux wheel for this Python, every GPU and every supported torch. It keeps what it "
        "has fetched and compiled in build/, so a run that was stopped goes on where it was.",
    )
    parser.add_argument("--torch", type=_series, nargs="+", metavar="2.N", help="hold only these versions of torch")
    parser.add_argument(
        "--arch", default=architectures.EVERY_ONE, metavar="LIST", help="only these GPUs, as in TORCH_CUDA_ARCH_LIST"
    )
    parser.add_argument("--out", type=Path, default=ROOT / "dist", metavar="FOLDER", help="by default, dist/")
    options = parser.parse_args()
    architectures.parse(options.arch)  # refuses a wrong list before anything is fetched
    options.torch = options.torch and [one for one in SUPPORTED if any(one in named for named in options.torch)]
    return options


if __name__ == "__main__":
    parse_arguments()
