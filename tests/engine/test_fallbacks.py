"""What our kernels do not serve gives aten's result, and is counted with its reason."""

import pytest
import torch

import gemscopy
from gemscopy._inspect import activity
from gemscopy._testing import SCALES, planned_as_larger
from support.backends import falls_back, on_kernels, watched
from support.tensors import assert_same_bits, foreign, noise, short

pytestmark = pytest.mark.filterwarnings("ignore:Sparse", "ignore:Casting complex", "ignore:.*quantize")


def test_cpu_tensors():
    with falls_back("not_cuda") as seen:
        assert gemscopy.copy_(torch.empty(3, 2), torch.arange(6).view(2, 3).T).tolist() == [[0, 3], [1, 4], [2, 5]]
    assert seen.fallbacks["not_cuda"] == 1


@pytest.mark.parametrize(
    ("src", "dst"),
    [
        (torch.complex64, torch.float32),
        (torch.float32, torch.complex64),
        (torch.complex64, torch.complex128),
        (torch.complex64, torch.bool),
        (torch.float32, torch.float8_e4m3fnuz),
        (torch.float32, torch.float8_e8m0fnu),
    ],
    ids=short,
)
def test_casts_without_a_kernel(kernels, src, dst):
    values = kernels.tensor([0, -0.0, 3, 1e9], src)
    with falls_back("dtype"):
        result = gemscopy.copy_(torch.empty(4, dtype=dst, device=kernels.device), values)
    assert_same_bits(result, values.to(dst), any_nan=True)


def test_what_aten_cannot_do_either(kernels):
    bits = torch.zeros(4, dtype=torch.uint8, device=kernels.device).view(torch.bits8)
    with falls_back("dtype"), pytest.raises(NotImplementedError):
        gemscopy.fill_(bits, 1)
    with on_kernels():
        gemscopy.zero_(bits)


def test_misaligned_memory(kernels):
    raw = kernels.arange(64, dtype=torch.uint8)
    odd = torch.empty(0, dtype=torch.int32, device=kernels.device).set_(raw.untyped_storage()[1:33])
    assert "misaligned" in gemscopy.explain(torch.empty_like(odd), odd)
    if kernels.name == "interpreter":  # on a GPU, aten itself may fault here
        with falls_back("misaligned"):
            assert gemscopy.lift_fresh_copy(odd).view(torch.uint8).tolist() == list(range(1, 33))


def test_storage_that_starts_inside_a_vector(kernels):
    """Kernels that round addresses down would read before it, and `explain` must know that too."""
    raw = noise(2 + 2 * 203 * 171, torch.uint8, kernels.device)
    storage = torch.empty(0, dtype=torch.float16, device=kernels.device).set_(raw.untyped_storage()[2:])
    src = storage.view(203, 171).T
    dst = torch.empty(src.shape, dtype=src.dtype, device=kernels.device)
    with planned_as_larger(SCALES[1]), on_kernels() as seen, watched(storage, dst):
        assert "tile_ragged" in gemscopy.explain(dst, torch.empty_like(src))  # so only the storage is in the way
        plan = gemscopy.explain(dst, src)
        gemscopy.copy_(dst, src)
    (kernel,) = seen.kernels
    assert seen.ran("staged") and kernel in plan
    assert_same_bits(dst, src)


def test_gaps_in_foreign_memory_are_not_read(kernels):
    """They may be unmapped, and a box reads past the ends of its rows."""
    src = foreign(noise(23 * 50 * 49, torch.uint8, kernels.device)).view(23, 50, 49)[:, 1:].mT
    dst = torch.empty(src.shape, dtype=src.dtype, device=kernels.device)
    with planned_as_larger(SCALES[2]), on_kernels() as seen:
        assert "gemscopy_box" in gemscopy.explain(
            dst, torch.empty_strided(src.shape, src.stride(), dtype=src.dtype, device=src.device)
        )
        assert "gemscopy_box" in gemscopy.explain(dst, foreign(torch.empty_like(src)))
        gemscopy.copy_(dst, src)
    assert not seen.ran("box")
    assert_same_bits(dst, src)


KINDS = {
    "coo": lambda: torch.eye(4).to_sparse(),
    "csr": lambda: torch.eye(4).to_sparse_csr(),
    "qint8": lambda: torch.quantize_per_tensor(torch.eye(4), 0.5, 0, torch.qint8),
    "meta": lambda: torch.eye(4, device="meta"),
}
CALLS = {
    "as_strided_copy": lambda ops, x: ops.as_strided_copy(x, [2], [1]),
    "zero": lambda ops, x: ops.zero(x),
    "zero_": lambda ops, x: ops.zero_(x),
    "lift_fresh_copy": lambda ops, x: ops.lift_fresh_copy(x),
    "copy": lambda ops, x: ops.copy(x, x),
    "split": lambda ops, x: ops.split_with_sizes_copy(x, [1, 3])[1],
    "fill_": lambda ops, x: ops.fill_.Scalar(x, 2),
    "copy_": lambda ops, x: ops.copy_(x, x.clone()),
    "into_dense": lambda ops, x: ops.copy_(torch.ones(4, 4), x),
    "from_dense": lambda ops, x: ops.copy_(x, torch.ones(4, 4)),
    "clone": lambda ops, x: ops.clone(x),
    "cat": lambda ops, x: ops.cat([x, x]),
    "stack": lambda ops, x: ops.stack([x, x]),
}


@pytest.mark.parametrize(("kind", "call"), [(k, c) for k in KINDS for c in CALLS if (k, c) != ("csr", "copy")])
def test_other_kinds_of_tensor(kind, call):
    def outcome(ops):
        try:
            result = CALLS[call](ops, KINDS[kind]())
        except RuntimeError as error:
            return type(error)
        values = (
            None if result.is_meta else (result.dequantize() if result.is_quantized else result.to_dense()).tolist()
        )
        return result.layout, result.dtype, result.shape, values

    with activity() as seen:
        ours = outcome(torch.ops.gemscopy)
    assert ours == outcome(torch.ops.aten)
    if not isinstance(ours, type):
        assert set(seen.fallbacks) == (set() if kind == "meta" else {"tensor_kind"})


@pytest.mark.gpu
@pytest.mark.parametrize("non_blocking", [False, True])
def test_copies_between_host_and_gpu(non_blocking):
    host, back = torch.arange(6.0).pin_memory(), torch.empty(6, dtype=torch.float16).pin_memory()
    with falls_back("too_small"):
        gemscopy.copy_(back, gemscopy.copy_(torch.empty(6, device="cuda"), host, non_blocking), non_blocking)
        gemscopy.copy_(torch.empty(6, device="cuda"), host[3], non_blocking)
    torch.cuda.synchronize()
    assert back.tolist() == host.tolist()


@pytest.mark.gpu
def test_a_cpu_scalar_is_a_fill():
    target = torch.ones(2, 4, device="cuda")
    with on_kernels() as seen:
        torch.ops.gemscopy.copy_(target[:, 1:3], torch.tensor(5))
        gemscopy.copy_(target[:, 3], 2.5)
    assert seen.ran("fill") and target.tolist() == [[1, 5, 5, 2.5]] * 2
