"""Run by torchrun from test_override.py: trains with DDP and FSDP2, with and without the override."""

import contextlib
import sys

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from torch.nn.parallel import DistributedDataParallel

import gemscopy
from gemscopy._inspect import activity


def shard(model, device):
    mesh = DeviceMesh.from_group(dist.group.WORLD, device)
    policy = MixedPrecisionPolicy(param_dtype=torch.bfloat16, reduce_dtype=torch.float32)
    for module in (model[0], model):
        fully_shard(module, mesh=mesh, mp_policy=policy)
    return model


def train(wrap, device):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(12, 21), torch.nn.GELU(), torch.nn.Linear(21, 5)).to(device)
    model = wrap(model, device)
    optimizer, losses = torch.optim.SGD(model.parameters(), lr=0.1), []
    torch.manual_seed(1 + dist.get_rank())
    for _ in range(3):
        optimizer.zero_grad()
        losses.append(model(torch.randn(12, 4, device=device).T.contiguous()).float().square().mean())
        losses[-1].backward()
        optimizer.step()
    tensors = [tensor for parameter in model.parameters() for tensor in (parameter, parameter.grad)]
    return losses, [getattr(tensor, "_local_tensor", tensor).detach() for tensor in tensors]


def main(device):
    if device == "cuda":
        backend = "nccl" if torch.cuda.device_count() > 1 else "gloo"
        kernels = contextlib.nullcontext()
    else:
        from support.interpreter import interpreted

        backend, kernels = "gloo", interpreted()
    dist.init_process_group(backend)
    if device == "cuda":
        torch.cuda.set_device(dist.get_rank() % torch.cuda.device_count())
    with kernels:
        for name, wrap in (("ddp", lambda model, _: DistributedDataParallel(model)), ("fsdp2", shard)):
            expected = train(wrap, device)
            dist.barrier()
            with gemscopy.override(), activity() as seen:
                actual = train(wrap, device)
                dist.barrier()
            torch.testing.assert_close(actual, expected, rtol=0, atol=0)
            assert seen.launches > 0
            assert name == "ddp" or any("batch_b8" in kernel for kernel in seen.kernels)
            sys.stdout.write(
                f"{name} is identical on rank {dist.get_rank()} with {backend}: {seen.launches} launches\n"
            )
    dist.destroy_process_group()


if __name__ == "__main__":
    main(sys.argv[1])
