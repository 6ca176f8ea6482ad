"""Shows what was built, tries each named op, and on a GPU compares speeds."""

import shlex
import statistics
import sys
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

import gemscopy

from . import _native, _runner

aten = torch.ops.aten


def _foreach(copy: Callable[..., Any], x: Tensor) -> list[Tensor]:
    targets = [torch.empty_like(x[0]), torch.empty_like(x[1], dtype=torch.float16)]
    copy(targets, [x[0], x[1]])
    return targets


# Each check takes our function or aten's, and a sample of size [6, 40, 33].
CHECKS: dict[str, tuple[Any, Callable[[Any, Tensor], Any]]] = {
    "copy_": (aten.copy_, lambda op, x: op(x.new_empty(6, 33, 40, dtype=torch.bfloat16), x.mT)),
    "as_strided_copy": (aten.as_strided_copy, lambda op, x: op(x, [50, 20], [7, 3], 5)),
    "lift_fresh_copy": (aten.lift_fresh_copy, lambda op, x: op(x.permute(2, 0, 1))),
    "clone": (aten.clone, lambda op, x: op(x[:, 1:, 2:])),
    "zero": (aten.zero, lambda op, x: op(x)),
    "zero_": (aten.zero_, lambda op, x: (op(x[:, ::2]), x)),
    "fill_": (aten.fill_, lambda op, x: (op(x[..., 3:], 2.5), x)),
    "split_with_sizes_copy": (aten.split_with_sizes_copy, lambda op, x: op(x, [3, 0, 30], 2)),
    "cat": (aten.cat, lambda op, x: op([x, x[:, 5:]], 1)),
    "stack": (aten.stack, lambda op, x: op([x[0].T, x[1].T], 1)),
    "foreach_copy_": (aten._foreach_copy_, _foreach),
}


def check_ops(device: str) -> bool:
    sample = torch.randn(6, 40, 33, device=device)
    all_equal = True
    for name, (reference, call) in CHECKS.items():
        before = gemscopy.stats()
        results = call(getattr(gemscopy, name), sample.clone()), call(reference, sample.clone())
        reasons = [why for why, count in gemscopy.stats()["fallbacks"].items() if count != before["fallbacks"].get(why)]
        ours, theirs = ([result] if isinstance(result, Tensor) else result for result in results)
        equal = all(torch.equal(a, b) for a, b in zip(ours, theirs, strict=True))
        route = "on gemscopy's kernels"
        if reasons:
            route = "left to PyTorch" + ("" if device == "cpu" else f" ({', '.join(reasons)})")
        print(f"  {name:24}{'equals aten' if equal else 'DIFFERS FROM ATEN'}, {route}")
        all_equal &= equal
    return all_equal


def examples() -> Iterator[tuple[str, Tensor, Tensor]]:
    def example(name: str, shape: tuple[int, ...], view: Callable[[Tensor], Tensor], dtype: torch.dtype) -> Any:
        src = view(torch.randn(shape, dtype=torch.float16, device="cuda"))
        return name, torch.empty(src.shape, dtype=dtype, device="cuda"), src

    yield example("split heads", (32, 1024, 16, 64), lambda x: x.transpose(1, 2), torch.float16)
    yield example("transpose", (8192, 4096), lambda x: x.T, torch.float16)
    yield example("odd transpose", (8191, 4099), lambda x: x.T, torch.float16)
    yield example("unaligned slice", (32768, 1026), lambda x: x[:, 3:], torch.float16)
    yield example("slice to float32", (8192, 6144), lambda x: x[:, :4096], torch.float32)


def gigabytes_per_second(copy: Callable[[Tensor, Tensor], Tensor], dst: Tensor, src: Tensor) -> float:
    calls, times = 10, []
    for _ in range(5):
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        for _ in range(calls):
            copy(dst, src)
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) / calls)
    return float((dst.nbytes + src.nbytes) / statistics.median(times) / 1e6)


def show_speeds() -> None:
    print(f"\n  {'GB/s read and written':24}{'aten':>8}{'gemscopy':>10}")
    for name, dst, src in examples():
        theirs, ours = (gigabytes_per_second(copy, dst, src) for copy in (Tensor.copy_, gemscopy.copy_))
        print(f"  {name:24}{theirs:8.0f}{ours:10.0f}   {ours / theirs:.1f}x")


def main() -> int:
    options = _runner.run_command_line()
    if options.cmake_dir:
        print(_native.PACKAGE / "cmake")
        return 0
    if _native.failure is not None:
        print(_native.failure, file=sys.stderr)  # the warning at import may have been filtered out
        return 1
    gemscopy.disable()  # or GEMSCOPY_ENABLE would compare us with ourselves
    if options.check:
        from ._check import check

        return check(options.check_out, options.check_seed)
    record = _native.build_record()
    built_for = ", ".join(record["torch"])
    print(f"gemscopy {gemscopy.__version__}, built for torch {built_for}; running on torch {torch.__version__}")
    print(f"GPU architectures: {', '.join(record['architectures'])}; compiled by Triton {record['triton']}")
    has_gpu = torch.cuda.is_available() and torch.version.hip is None
    lack = "No GPU found" if torch.version.hip is None else "This torch is built for ROCm, and the kernels for NVIDIA"
    print(
        f"GPU: {torch.cuda.get_device_name()}\n"
        if has_gpu
        else f"{lack}: PyTorch's own kernels, called aten, run the ops here.\n"
    )
    all_equal = check_ops("cuda" if has_gpu else "cpu")
    if has_gpu:
        show_speeds()
    else:
        print(
            "\ngemscopy is installed and works. It speeds up only NVIDIA GPUs, so it changes nothing on this machine."
        )
    command = f"{shlex.quote(sys.executable)} -m gemscopy"
    print(f"\nTo compare every op with PyTorch's own on {'your' if has_gpu else 'a'} GPU:\n  {command} --check")
    print(f"To see what it saves in your own program:\n  {command} --profile your_script.py")
    return 0 if all_equal else 1


if __name__ == "__main__":
    sys.exit(main())
