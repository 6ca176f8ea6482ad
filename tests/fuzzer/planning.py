"""Makes the planner take other ways than its rules would, none of which may change a result."""

from gemscopy._testing import CHOICES, SCALES, THRESHOLDS, as_if_larger, substituted


def perturbed(rng, scale, most=8):
    """Each threshold is up to `most` times as large or as small."""
    return {name: value * most ** rng.uniform(-1, 1) for name, value in (THRESHOLDS | as_if_larger(scale)).items()}


def varied_planning(rng, scales=SCALES):
    scale, way = rng.choice(scales), rng.random()
    thresholds = perturbed(rng, scale) if way < 0.2 else as_if_larger(scale)
    return substituted(thresholds=thresholds, choice=rng.choice(CHOICES) if way > 0.8 else None)
