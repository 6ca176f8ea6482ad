"""What the passes ask of a graph's tensors."""

import torch
from torch import Tensor
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

FLOATS = (torch.float16, torch.bfloat16, torch.float32)


def hint(size: int | torch.SymInt) -> int:
    """Its value in the call that is being compiled, with no guard. One that depends on data counts as 0."""
    return size if isinstance(size, int) else 0 if free_unbacked_symbols(size) else int(size.node.hint)


def is_zeros(node: Node) -> bool:
    return node.target is torch.ops.aten.full.default and bool(node.args[1] == 0)


def is_on_gpu_from(tensor: Tensor, major: int) -> bool:
    return tensor.is_cuda and torch.cuda.get_device_capability(tensor.device)[0] >= major
