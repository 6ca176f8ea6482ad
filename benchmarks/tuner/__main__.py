import argparse
import statistics
import sys
import time

import torch

import gemscopy
from gemscopy._native import module

from ..cases import MIB
from .layouts import random_layout
from .measure import Measurement, measure
from .report import distance_from_best, thresholds_to_move

FEWEST_BYTES, MOST_BYTES = MIB // 16, 128 * MIB
SECONDS_BETWEEN_LINES = 5


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="scripts/tune", description="Forces each legal kernel family on random layouts, and judges the planner."
    )
    parser.add_argument("--cases", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0, help="the first layout's seed; the rest follow it")
    options = parser.parse_args()
    if options.cases < 1:
        parser.error(f"--cases must be at least 1, but is {options.cases}")
    if not torch.cuda.is_available():
        sys.exit("the tuner needs a CUDA GPU, and torch finds none")
    probe = torch.empty(2, device="cuda")
    if (way := gemscopy.explain(probe[0], probe[1])).startswith("falls back"):
        sys.exit(f"gemscopy has no kernels to tune here. A copy {way.partition(';')[0]}")
    print(f"{options.cases} layouts from seed {options.seed} on {torch.cuda.get_device_name()}", flush=True)

    measurements: list[Measurement] = []
    last_line = time.monotonic()
    for seed in range(options.seed, options.seed + options.cases):
        measurements.append(measure(random_layout(seed, FEWEST_BYTES, MOST_BYTES)))
        if time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
            share = statistics.geometric_mean(one.share_of_best for one in measurements)
            print(f"[{len(measurements)}/{options.cases}] {share:.1%} of the best so far", flush=True)
            last_line = time.monotonic()
    print("", *distance_from_best(measurements), sep="\n")
    print("", *thresholds_to_move(measurements, module.seam.thresholds(probe.device)), sep="\n")


if __name__ == "__main__":
    main()
