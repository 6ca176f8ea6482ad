"""torch.jit.script and torch.jit.trace, and models saved by earlier releases."""

import json
from pathlib import Path

import pytest
import torch
import torch.export.passes

from support.processes import python
from support.programs import HAS_TORCHSCRIPT, PROGRAMS, Everything

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
needs_torchscript = pytest.mark.skipif(not HAS_TORCHSCRIPT, reason="this torch has no TorchScript")
SAVED = Path(__file__).parents[1] / "saved_models"


def op_names(graph):
    return {node.kind() for node in graph.nodes() if node.kind().startswith("gemscopy::")}


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("how", ["script", "trace"])
@needs_torchscript
def test_replays_on_new_inputs(backend, how, name):
    program = PROGRAMS[name]
    example = backend.arange(6, 8)
    compiled = torch.jit.script(program) if how == "script" else torch.jit.trace(program, example)
    assert op_names(compiled.graph)
    for _ in range(3):  # the executor optimises after its first runs
        x = torch.randn_like(example)
        with backend.served():
            actual = compiled(x)
        assert torch.equal(actual, program(x))


@pytest.mark.parametrize("overload", ["Tensor", "int", "float"])
@needs_torchscript
def test_traced_copy_overloads(backend, overload):
    def program(x):
        y = x * 2
        getattr(torch.ops.gemscopy.copy_, overload)(y[0], {"Tensor": x[1], "int": 3, "float": 0.5}[overload])
        return y

    x = torch.randn(2, 3, device=backend.device)
    assert torch.equal(torch.jit.trace(program, backend.arange(2, 3))(x), program(x))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("how", ["script", "trace"])
@needs_torchscript
def test_loads_in_a_fresh_process(tmp_path, device, how):
    example = torch.randn(6, 8, device=device)
    model = torch.jit.script(Everything()) if how == "script" else torch.jit.trace(Everything(), example)
    model.save(tmp_path / "model.pt")
    source = """
        import json, sys, torch, gemscopy
        model = torch.jit.load(sys.argv[1])
        values = model(torch.arange(48.0, device=sys.argv[2]).view(6, 8)).tolist()
        print(json.dumps([values, gemscopy.stats(), str(model.inlined_graph)]))
    """
    values, stats, graph = json.loads(python(source, tmp_path / "model.pt", device).stdout)
    assert values == Everything()(torch.arange(48.0).view(6, 8)).tolist()
    assert "gemscopy::as_strided_copy" in graph and "gemscopy::split_with_sizes_copy" in graph
    assert (stats["launches"] > 0, list(stats["fallbacks"])) == (
        (True, []) if device == "cuda" else (False, ["not_cuda"])
    )


@pytest.mark.parametrize(
    "path", sorted([*SAVED.glob("*/*.pt"), *SAVED.glob("*/*.pt2")]), ids=lambda p: f"{p.parent.name}-{p.name}"
)
def test_models_saved_by_releases(kernels, path):
    """These files never change: every later release must give the results that they were saved with."""
    if path.suffix == ".pt":
        if not HAS_TORCHSCRIPT:
            pytest.skip("this torch has no TorchScript")
        model = torch.jit.load(path)
    else:
        model = torch.export.passes.move_to_device_pass(torch.export.load(path), kernels.device).module()
    with kernels.served():
        values = model(kernels.arange(6, 8)).tolist()
    assert values == json.loads((path.parent / "results.json").read_text())
