"""Training steps for the model suite."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def training_step(model: Any, loss_of: Callable[[], Tensor], kind: Any = torch.optim.Adam) -> Callable[[], Tensor]:
    optimizer = kind(model.parameters())

    @torch.enable_grad()
    def train() -> Tensor:
        optimizer.zero_grad()
        loss = loss_of()
        loss.backward()
        optimizer.step()
        return loss

    return train


def graph_network() -> Callable[[], Tensor]:
    from torch_geometric.nn import GATConv, GCNConv, SAGEConv

    nodes, width = 170_000, 256
    layers = nn.ModuleList([SAGEConv(width, width), GATConv(width, width // 8, 8), GCNConv(width, width)]).cuda()
    features, edges = torch.randn(nodes, width, device="cuda"), torch.randint(nodes, (2, 1_200_000), device="cuda")
    labels = torch.randint(width, (nodes,), device="cuda")

    def loss_of() -> Tensor:
        x = features
        for layer in layers:
            x = layer(x, edges).relu()
        return F.cross_entropy(x, labels)

    return training_step(layers, loss_of)


def _stage(inputs: int, outputs: int) -> nn.Module:
    halves = (
        (nn.Conv2d(width, outputs, 3, padding=1), nn.GroupNorm(8, outputs), nn.SiLU()) for width in (inputs, outputs)
    )
    return nn.Sequential(*(layer for half in halves for layer in half))


def u_net() -> Callable[[], Tensor]:
    """As in diffusion models, with group norms and nearest upsampling; channels-last, under autocast."""
    down = [_stage(*widths) for widths in ((3, 64), (64, 128), (128, 256), (256, 512))]
    up, head = [_stage(3 * width, width) for width in (256, 128, 64)], nn.Conv2d(64, 3, 1)
    model: Any = nn.ModuleList([*down, *up, head])
    model.to("cuda", memory_format=torch.channels_last)
    images = torch.randn(16, 3, 256, 256, device="cuda").contiguous(memory_format=torch.channels_last)

    def loss_of() -> Tensor:
        skips = [down[0](images)]
        for stage in down[1:]:
            skips.append(stage(F.avg_pool2d(skips[-1], 2)))
        x = skips.pop()
        for stage in up:
            x = stage(torch.cat([F.interpolate(x, scale_factor=2.0), skips.pop()], 1))
        return F.mse_loss(head(x), images)

    return training_step(model, torch.autocast("cuda", torch.bfloat16)(loss_of))


def swin() -> Callable[[], Tensor]:
    from transformers import SwinConfig, SwinForImageClassification

    model = SwinForImageClassification(SwinConfig(num_labels=1000)).cuda().train()
    images, labels = torch.randn(64, 3, 224, 224, device="cuda"), torch.randint(1000, (64,), device="cuda")
    return training_step(model, torch.autocast("cuda", torch.bfloat16)(lambda: model(images, labels=labels).loss))
