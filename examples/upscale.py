"""A super-resolution network that knows nothing of gemscopy. Try `python -m gemscopy --profile examples/upscale.py`."""

import torch
from torch import nn


def convolution(inputs: int, outputs: int) -> nn.Module:
    return nn.Conv2d(inputs, outputs, 3, padding=1, padding_mode="reflect")


device, dtype, steps = ("cuda", torch.float16, 50) if torch.cuda.is_available() else ("cpu", torch.float32, 1)
body = [layer for _ in range(8) for layer in (convolution(64, 64), nn.ReLU())]
model = nn.Sequential(convolution(3, 64), *body, convolution(64, 256), nn.PixelShuffle(2), convolution(64, 3))
model.to(device, dtype).requires_grad_(False)
frames = torch.rand(4, 3, 270, 480, device=device, dtype=dtype)
for _ in range(steps):
    upscaled = model(frames)
print(f"upscaled {steps} batches to {list(upscaled.shape)}")
