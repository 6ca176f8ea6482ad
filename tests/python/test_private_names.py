"""A torch that has renamed a private name costs only the part of gemscopy that uses it, and one warning."""

import pytest

from support.processes import WITH_SUPPORT, python

pytestmark = pytest.mark.slow

# Each name vanishes for gemscopy alone, since this torch's own code still uses it.
HIDE = """
import importlib, sys, torch

def hide(module, name):
    module = importlib.import_module(module)

    class Renamed(type(module)):
        def __getattribute__(self, wanted):
            if wanted == name and sys._getframe(1).f_globals["__name__"].startswith("gemscopy"):
                raise AttributeError(name)
            return super().__getattribute__(wanted)

    module.__class__ = Renamed
"""
COMPILE = """
x = torch.arange(4.0)
for function in (lambda x: gemscopy.clone(x * 2) + 1, lambda x: gemscopy.cat([x * 2 + 1])):
    assert torch.compile(function, fullgraph=True)(x).tolist() == [1, 3, 5, 7]
"""
PROFILE = """
from support.interpreter import interpreted
x = torch.arange(4.0)
for _ in range(2):
    with interpreted(), gemscopy.profile() as report:
        assert x.flip(0).flip(0).tolist() == [0, 1, 2, 3]
    assert bool(report.to_dict()["ops"]) == {is_measured} and not (report.to_dict()["is_little_gain"] > {is_measured})
"""


@pytest.mark.parametrize(
    ("module", "name", "program", "part"),
    [
        ("torch._inductor.lowering", "fallback_handler", COMPILE, "fusing"),
        ("torch._inductor.lowering", "make_pointwise", COMPILE, "fusing"),
        ("torch._subclasses.functional_tensor", "FunctionalTensor", COMPILE, "tracing"),
        ("torch.jit._builtins", "_register_builtin", "", "scripting"),
        ("torch.autograd.profiler", "_prepare_profiler", PROFILE.format(is_measured=True), "whole GPU time"),
        ("torch._C", "DisableTorchFunction", PROFILE.format(is_measured=False), "the profiler is off"),
    ],
    ids=lambda value: value if value.isidentifier() else "",
)
def test_a_rename_turns_off_one_part(module, name, program, part):
    source = f"{HIDE}\nhide({module!r}, {name!r})\nimport gemscopy\n{program}\nprint(gemscopy.zero(torch.ones(1)))"
    env = WITH_SUPPORT | {"PYTHONWARNINGS": "error:gemscopy", "TORCHINDUCTOR_FX_GRAPH_CACHE": "0"}
    done = python(source, env=env)
    assert "tensor([0.])" in done.stdout and done.stderr.count("gemscopy: ") == 1 and part in done.stderr
