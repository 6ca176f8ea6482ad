"""The Python functions: argument errors, stand-ins for tensors, explain, stats and the command line."""

import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils._python_dispatch import TorchDispatchMode

import gemscopy
from gemscopy._inspect import activity
from support.backends import falls_back
from support.processes import ROOT, python, run
from support.programs import PROGRAMS, Everything

x = torch.ones(4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gemscopy.copy_([1.0], x), r"dst must be a tensor, but got \[1.0\] \(list\)"),
        (lambda: gemscopy.copy_(x, "one"), "src must be a tensor or a number, but got 'one'"),
        (lambda: gemscopy.copy_(x, x, 1), "non_blocking must be True or False, but got 1"),
        (lambda: gemscopy.as_strided_copy(x, 4, [1]), "size must be a list or tuple of integers, but got 4"),
        (lambda: gemscopy.as_strided_copy(x, [4], [1.5]), r"stride\[0\] must be an integer, but got 1.5"),
        (lambda: gemscopy.as_strided_copy(x, [4], [1], "0"), "storage_offset must be an integer, but got '0'"),
        (lambda: gemscopy.lift_fresh_copy(x, out=[x]), "out must be a tensor"),
        (lambda: gemscopy.zero(None), "input must be a tensor, but got None"),
        (lambda: gemscopy.zero_(np.ones(2)), "input must be a tensor, but got array"),
        (lambda: gemscopy.fill_(x, x), r"value must be a number, but got a torch.float32 tensor of size \[4\]"),
        (lambda: gemscopy.split_with_sizes_copy(x, x), "split_sizes must be integers, or a 1-D tensor of them"),
        (lambda: gemscopy.split_with_sizes_copy(x, 2), "split_sizes must be a list or tuple of integers, but got 2"),
        (lambda: gemscopy.split_with_sizes_copy(x, [4], True), "dim must be an integer, but got True"),
        (lambda: gemscopy.split_with_sizes_copy(x, [4], out=x), "out must be a list or tuple of tensors"),
        (lambda: gemscopy.clone(x, memory_format="contiguous"), "memory_format must be a torch.memory_format"),
        (lambda: gemscopy.cat([x, 3]), r"tensors\[1\] must be a tensor, but got 3"),
        (lambda: gemscopy.stack(x), "tensors must be a list or tuple of tensors"),
        (lambda: gemscopy.foreach_copy_([x], [None]), r"srcs\[0\] must be a tensor"),
        (lambda: gemscopy.explain(x, 1), "src must be a tensor, but got 1"),
    ],
)
def test_wrong_types_are_named(call, message):
    with pytest.raises(TypeError, match=message):
        call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: gemscopy.as_strided_copy(x, [3], [2]),
            r"size \[3\], stride \[2\] and storage_offset 0 are out of bounds",
        ),
        (lambda: gemscopy.split_with_sizes_copy(x, [1, 2]), r"split_sizes must .* sum to 4, .* but got \[1, 2\]"),
        (lambda: gemscopy.copy_(x, x[:3] + 1), r"src of size \[3\] does not broadcast to the destination's size \[4\]"),
        (lambda: gemscopy.cat([x, x[None]]), r"tensors\[1\] has size \[1, 4\]"),
    ],
)
def test_wrong_values_are_named(call, message):
    with pytest.raises(RuntimeError, match=message):
        call()


def test_what_the_functions_return(backend):
    a, b = backend.arange(4), backend.arange(4)
    assert gemscopy.copy_(a, b) is a and gemscopy.zero_(a) is a and gemscopy.fill_(a, 1) is a
    assert gemscopy.zero(b, out=a) is a and gemscopy.as_strided_copy(input=b, size=(4,), stride=(1,), out=a) is a
    for sizes in ([1, 3], torch.Size([1, 3]), backend.tensor([1, 3]), (np.int64(1), torch.tensor(3))):
        pieces = gemscopy.split_with_sizes_copy(b, sizes)
        assert type(pieces) is tuple and [piece.tolist() for piece in pieces] == [[0], [1, 2, 3]]
    assert gemscopy.split_with_sizes_copy(b, [4], out=(a,)) is None and gemscopy.foreach_copy_([a], [b]) is None
    assert gemscopy.fill_(a, np.float32(0.5)).tolist() == [0.5] * 4


def test_a_torch_function_subclass_sees_the_op(backend):
    class Logged(torch.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            calls.append(func)
            return super().__torch_function__(func, types, args, kwargs)

    calls = []
    source = backend.arange(2, 3).as_subclass(Logged)
    with backend.served():
        result = gemscopy.lift_fresh_copy(source)
    assert type(result) is Logged and calls == [torch.ops.gemscopy.lift_fresh_copy.default]


@pytest.mark.parametrize("kind", [TorchFunctionMode, TorchDispatchMode])
def test_modes_see_the_ops(backend, kind):
    def log(self, func, types, args=(), kwargs=None):
        calls.add(str(func))
        return func(*args, **(kwargs or {}))

    calls, source = set(), backend.arange(6, 8)
    hook = "__torch_function__" if kind is TorchFunctionMode else "__torch_dispatch__"
    with type("Logging", (kind,), {hook: log})(), backend.served():
        result = Everything()(source)
    assert {"gemscopy.copy_.default", "gemscopy.split_with_sizes_copy.out", "gemscopy.cat.default"} <= calls
    assert torch.equal(result, Everything()(source))


def test_a_subclass_with_its_own_ops_gets_atens(backend):
    both = TwoTensor(backend.arange(2, 3), -backend.arange(2, 3))
    with falls_back("subclass"):
        joined = gemscopy.cat([both, gemscopy.zero_(gemscopy.clone(both))])
        gemscopy.copy_(joined[3], both[1])
    assert joined.b.tolist() == [[0, -1, -2], [-3, -4, -5], [0, 0, 0], [-3, -4, -5]]


def test_fx_tracing():
    def program(a, b):
        first, second = gemscopy.split_with_sizes_copy(gemscopy.copy_(a + 1, b), [1, 3])
        return gemscopy.cat([second, first])

    traced = torch.fx.symbolic_trace(program)
    assert "gemscopy.copy_" in traced.code and traced(x, torch.arange(4)).tolist() == [1, 2, 3, 0]


@pytest.mark.filterwarnings("ignore:There is a performance drop")
@pytest.mark.parametrize("name", [name for name in PROGRAMS if not name.endswith("_out") and "as_strided" not in name])
def test_vmap(backend, name):
    batch = torch.randn(3, 6, 8, device=backend.device)
    with activity() as seen:
        actual = torch.vmap(PROGRAMS[name])(batch)
    assert seen.fallbacks["vmap"] > 0
    assert torch.equal(actual, torch.stack([PROGRAMS[name](sample) for sample in batch]))


@pytest.mark.filterwarnings("ignore:There is a performance drop")
def test_vmap_of_as_strided_copy(backend):
    batch = backend.arange(3, 8)
    assert torch.equal(torch.vmap(lambda row: gemscopy.as_strided_copy(row, [3], [2]))(batch), batch[:, :6:2])


def test_explain_names_what_then_runs(kernels):
    dst, src = kernels.arange(300, 200, dtype=torch.float16), kernels.arange(200, 300, dtype=torch.float16).T
    with activity() as explaining:
        text = gemscopy.explain(dst, src)
    with activity() as copying:
        gemscopy.copy_(dst, src)
    assert not explaining.kernels and re.findall(r"gemscopy_\w+", text) == list(copying.kernels)
    assert "2-byte words, sizes [300, 200], dst byte strides [400, 2], src byte strides [2, 600]" in text


def test_explain_without_a_gpu():
    m, huge = torch.ones(4, 8), torch.empty(2**16, 2**16, device="meta")
    assert gemscopy.explain(m, m + 1).startswith("falls back to aten: not_cuda; on a supported GPU")
    assert gemscopy.explain(m, m.cfloat()) == "falls back to aten: dtype"
    assert gemscopy.explain(m, m.to_sparse()) == "falls back to aten: tensor_kind"
    assert gemscopy.explain(m[:0], m[0]) == "nothing to copy"
    assert "temporary" in gemscopy.explain(m[:, 1:], m[:, :-1])
    assert gemscopy.explain(torch.empty_like(huge), huge).count("launch:") == 16
    shift = gemscopy.explain(huge.T[:, 1:], huge.T[:, :-1]).splitlines()
    assert len(shift) == 41 and shift[-1].startswith("lines left out: ")
    with pytest.raises(RuntimeError, match="broadcast"):
        gemscopy.explain(m, x)


def test_first_use():
    output = run(sys.executable, "-m", "gemscopy").stdout
    assert f"running on torch {torch.__version__}" in output and "GPU architectures: " in output
    if torch.cuda.is_available():
        assert output.count("equals aten, on gemscopy's kernels") == 11 and "GB/s" in output
    else:
        assert output.count("equals aten, left to PyTorch") == 11 and "changes nothing on this machine" in output


def test_import_is_light():
    source = """
        import sys, torch
        before = set(sys.modules)
        import gemscopy
        assert not torch.cuda.is_initialized() and not gemscopy.is_enabled()
        assert not any(name.startswith(("triton", "torch._dynamo")) for name in set(sys.modules) - before)
    """
    assert python(source).stderr == ""


@pytest.mark.parametrize("fault", ["other_torch", "missing_library"])
def test_without_the_native_library(tmp_path, fault):
    package = tmp_path / "gemscopy"
    shutil.copytree(Path(gemscopy.__file__).parent, package, ignore=shutil.ignore_patterns("lib", "__pycache__"))
    if fault == "other_torch":
        (package / "build.json").write_text(json.dumps({"torch": ["2.9", "2.10"], "architectures": []}))
    source = """
        import json, torch, gemscopy
        from support.programs import PROGRAMS
        x = torch.arange(48.0).view(6, 8)
        with gemscopy.override():
            assert not gemscopy.is_enabled()
        names = ["copy_", "as_strided_copy_out", "clone", "split", "split_out", "zero", "stack", "foreach_copy_"]
        results = {name: PROGRAMS[name](x).tolist() for name in names}
        print(json.dumps([results, gemscopy.stats(), gemscopy.explain(x, x)]))
    """
    done = python(source, env={"PYTHONPATH": f"{tmp_path}:{ROOT / 'tests'}"})
    results, stats, explained = json.loads(done.stdout)
    assert results == {name: PROGRAMS[name](torch.arange(48.0).view(6, 8)).tolist() for name in results}
    assert list(stats["fallbacks"]) == ["no_native_library"] and "no_native_library" in explained
    assert done.stderr.count("cannot load its native library") == 1 and "pip install --force-reinstall" in done.stderr
    why = f"built for torch 2.9, 2.10, but torch {torch.__version__}" if fault == "other_torch" else "gemscopy._C"
    assert why in done.stderr
