"""Inductor fuses a named op with its neighbours, and keeps our kernel where there are none."""

import pytest
import torch
from torch._inductor.utils import run_and_get_code

import gemscopy
from fuzzer import compiled
from gemscopy._inspect import activity
from support.processes import python
from support.tensors import assert_same_tensor

pytestmark = pytest.mark.usefixtures("fresh_compiler")


def rotate_half(x):
    a, b = x.chunk(2, -1)
    return gemscopy.cat([-b, a], -1) * x


def into_cache(x):
    cache = x.repeat(1, 2)
    gemscopy.copy_(cache[:, :16], x * 3.3)
    return cache


def through_a_cast(x):
    narrow = gemscopy.copy_(torch.empty_like(x, dtype=torch.bfloat16), x.float() * 1.7)
    return gemscopy.copy_(torch.empty_like(x, dtype=torch.float32), narrow) - 1


def product_then_sum(x):
    return gemscopy.clone(x * x.flip(0)) + x


def pieces(x):
    left, right = gemscopy.split_with_sizes_copy(x, [8, 8], 1)
    return gemscopy.stack([right, left]) * 2


def constants(x):
    return gemscopy.zero(x) + torch.ops.gemscopy.fill(x, 0.1) * x


def compiled_and_eager(kernels, program, x):
    result, code = run_and_get_code(torch.compile(program, fullgraph=True), x)
    assert_same_tensor(result, program(x))
    calls = [line for line in "\n".join(code).splitlines() if not line.lstrip().startswith("#")]
    return sum("= torch.ops.gemscopy." in line for line in calls)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("program", [rotate_half, into_cache, through_a_cast, product_then_sum, pieces, constants])
def test_fused_ops_keep_the_bits_of_eager_mode(kernels, program, dtype):
    assert compiled_and_eager(kernels, program, torch.randn(33, 16, device=kernels.device).to(dtype)) == 0


@pytest.mark.parametrize(
    "program",
    [
        lambda x: gemscopy.lift_fresh_copy(x.T),
        lambda x: gemscopy.copy_(x.new_empty(16, 33, dtype=torch.float16), x.T),
        lambda x: gemscopy.cat([x.T, x.T], 1) @ x.repeat(2, 1),
        lambda x: gemscopy.copy_(torch.empty_like(x, dtype=torch.uint8), x.abs() * 50) + 1,
    ],
    ids=["transpose", "transpose that casts", "before a matmul", "a cast that Inductor does otherwise"],
)
def test_our_kernel_stays(kernels, program):
    with activity() as seen:
        assert compiled_and_eager(kernels, program, torch.randn(33, 16, device=kernels.device)) == 1
    assert seen.launches == 2


def test_integers_that_pass_for_nans_keep_their_bits_in_a_fused_cat(kernels):
    def pack(ids):
        return gemscopy.cat([(ids - 1).view(torch.float32), ids * 2.5])

    assert compiled_and_eager(kernels, pack, kernels.arange(8, dtype=torch.int32) - 4) == 0


@pytest.mark.parametrize("value", [-0.0, -1e-60, 1e-40, float("nan")])
def test_a_constant_that_a_compiler_may_change_keeps_our_kernel(kernels, value):
    def program(x):
        filled = torch.ops.gemscopy.fill(x, value)
        return gemscopy.cat([filled, x * 2]).view(torch.int32) + 1

    assert compiled_and_eager(kernels, program, kernels.arange(8)) >= 1


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(len(compiled.DTYPES)))
def test_random_functions_keep_every_bit(kernels, seed):
    assert not "\n".join(compiled.run_case(seed, kernels.device, 24 if kernels.name == "cuda" else 12))


@pytest.mark.slow
@pytest.mark.parametrize("imports", ["gemscopy, torch._inductor.graph", "torch._inductor.graph, gemscopy"])
def test_the_lowerings_come_with_inductor_in_any_order(imports):
    python(f"import {imports}; assert torch.ops.gemscopy.cat.default in torch._inductor.lowering.lowerings")


def test_an_override_inside_a_compiled_function():
    def program(x):
        with gemscopy.override():
            return x + gemscopy.is_enabled()

    with pytest.raises(torch._dynamo.exc.Unsupported, match="around the call of the compiled function"):
        torch.compile(program, fullgraph=True, backend="eager")(torch.arange(2))
    assert torch.compile(program, backend="eager")(torch.arange(2)).tolist() == [1, 2] and not gemscopy.is_enabled()
