"""Models whose backward passes hold large sums. Each gives its module, a loss, and its usual optimizer."""

import itertools
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .sums import skewed

Training = tuple[nn.Module, Callable[[], Tensor], Any]


def _perceptron(*widths: int) -> nn.Module:
    layers = [layer for pair in itertools.pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def recommender() -> Training:
    """As DLRM: 26 tables of 100,000 x 128, six of them with bags of 20 ids, and the dot products of all pairs."""
    batch, rows, width = 16384, 100_000, 128
    tables = [nn.Embedding(rows, width) for _ in range(20)] + [
        nn.EmbeddingBag(rows, width, mode="sum") for _ in range(6)
    ]
    ids = [skewed(rows, batch) for _ in range(20)] + [skewed(rows, batch, 20) for _ in range(6)]
    bottom, top = _perceptron(13, 512, 256, width), _perceptron(width + 27**2, 1024, 512, 256, 1)
    numbers, clicks = torch.randn(batch, 13), torch.rand(batch, 1).round()

    def loss_of() -> Tensor:
        dense = bottom(numbers)
        features = torch.stack([dense, *(table(own) for table, own in zip(tables, ids, strict=True))], 1)
        products = (features @ features.mT).flatten(1) / width
        return F.binary_cross_entropy_with_logits(top(torch.cat([dense, products], 1)), clicks)

    return nn.ModuleList([*tables, bottom, top]), loss_of, torch.optim.SGD


def deberta() -> Training:
    """The base size of DeBERTa-v3."""
    from transformers import DebertaV2Config, DebertaV2ForSequenceClassification

    sizes: dict[str, Any] = {
        "hidden_size": 768,
        "num_hidden_layers": 12,
        "num_attention_heads": 12,
        "intermediate_size": 3072,
    }
    relative: dict[str, Any] = {"relative_attention": True, "position_buckets": 256, "pos_att_type": ["p2c", "c2p"]}
    relative |= {"norm_rel_ebd": "layer_norm", "share_att_key": True, "position_biased_input": False}
    model = DebertaV2ForSequenceClassification(DebertaV2Config(**sizes, **relative))
    tokens, labels = skewed(model.config.vocab_size, 16, 512), torch.randint(2, (16,))
    return model, lambda: F.cross_entropy(model(tokens).logits, labels), torch.optim.Adam


def _convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> list[nn.Module]:
    return [
        nn.ReflectionPad2d(size // 2),
        nn.Conv2d(inputs, outputs, size, stride),
        nn.InstanceNorm2d(outputs),
        nn.ReLU(),
    ]


def cycle_gan() -> Training:
    """The generator with nine residual blocks."""
    down = nn.Sequential(*_convolution(3, 64, 7), *_convolution(64, 128, 3, 2), *_convolution(128, 256, 3, 2))
    blocks = [nn.Sequential(*_convolution(256, 256), *_convolution(256, 256)[:-1]) for _ in range(9)]
    doublings = [
        layer for width in (256, 128) for layer in (nn.Upsample(scale_factor=2), *_convolution(width, width // 2))
    ]
    up, images = nn.Sequential(*doublings, *_convolution(64, 3, 7)[:2], nn.Tanh()), torch.randn(8, 3, 256, 256)

    def loss_of() -> Tensor:
        x = down(images)
        for block in blocks:
            x = x + block(x)
        return F.l1_loss(up(x), images)

    return nn.ModuleList([down, *blocks, up]), loss_of, torch.optim.Adam


def mixtral() -> Training:
    from transformers import MixtralConfig, MixtralForCausalLM

    sizes: dict[str, Any] = {"num_hidden_layers": 2, "hidden_size": 2048, "intermediate_size": 4096}
    model = MixtralForCausalLM(MixtralConfig(**sizes))
    tokens = skewed(model.config.vocab_size, 8, 1024)
    return model, lambda: model(tokens, labels=tokens, use_cache=False).loss, torch.optim.Adam
