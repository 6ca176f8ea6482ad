"""Each folder of csrc/ uses only those below it, and the lowest four know nothing of torch."""

import re

import pytest

from build_support.native import PLAIN_LAYERS, SOURCES, TORCH_LAYERS

LAYERS = ["python", *TORCH_LAYERS, *PLAIN_LAYERS]
GENERATED = {"kernel_arguments.h": "plan", "kernel_kinds.h": "layout"}


def faults_of(layer, source):
    """Includes show most uses. Names are read too, since torch's headers are precompiled into the upper layers."""
    code = re.sub(r"//.*", "", source)
    included = [GENERATED.get(path, path.split("/")[0]) for path in re.findall(r'#include "(.*)"', code)]
    named = re.findall(rf"(?<![\w:])(?:gemscopy::)?({'|'.join(LAYERS)})::", code)
    faults = [used for used in included + named if used not in LAYERS[LAYERS.index(layer) :]]
    if layer in PLAIN_LAYERS:
        faults += re.findall(r"#include <(ATen|c10|torch|gemscopy|pybind11)/", code)
    return faults


def test_dependencies_point_one_way():
    assert {folder.name for folder in SOURCES.iterdir()} == {*LAYERS, "include"}
    files = [path for layer in LAYERS for path in (SOURCES / layer).rglob("*.*")]
    faults = {path: faults_of(path.relative_to(SOURCES).parts[0], path.read_text()) for path in files}
    assert len(files) > 50 and not {path: found for path, found in faults.items() if found}


@pytest.mark.parametrize(
    ("layer", "source"),
    [
        ("plan", '#include "launch/gpu.h"'),
        ("layout", '#include "kernel_arguments.h"'),
        ("engine", '#include "../ops/common/route.h"'),
        ("engine", "return ops::find_op(name);"),
        ("launch", "#include <c10/core/Device.h>"),
    ],
)
def test_a_use_from_below_is_found(layer, source):
    assert faults_of(layer, source)
