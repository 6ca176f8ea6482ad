"""Programs that are made of copies over the link, in wall time with the override off and on."""

import functools
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import float32, uint8

from gemscopy._timing import override_times

from ..harness.results import Benchmark, Result

GROUP = "loading programs"
# The call that is timed, and what goes before it each time. It may keep files in the folder.
Program = tuple[Callable[[], object], Callable[[], object]]


def _load_weights(width: int, depth: int, _: Path) -> Program:
    layers = (torch.nn.TransformerEncoderLayer(width, 16, 4 * width, device="cuda") for _ in range(depth))
    model = torch.nn.Sequential(*layers)
    weights = {name: tensor.cpu() for name, tensor in model.state_dict().items()}
    return functools.partial(model.bfloat16().load_state_dict, weights), lambda: None


def _augment(_: Path) -> Program:
    from torchvision.transforms import v2

    images = torch.randint(256, (256, 3, 256, 256), dtype=uint8, device="cuda")
    steps = [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(1), v2.ToDtype(float32, scale=True)]
    transform = v2.Compose([*steps, v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]), v2.RandomErasing(1)])
    return lambda: [transform(images) for _ in range(8)], functools.partial(torch.default_generator.manual_seed, 0)


def _small_layers() -> torch.nn.Module:
    """Each weight has 1.2 MB."""
    return torch.nn.Sequential(*(torch.nn.Linear(768, 384, device="cuda") for _ in range(100)))


def _llama() -> Any:
    """Its weights have 1.0 GB."""
    import transformers

    transformers.logging.disable_progress_bar()
    config = transformers.LlamaConfig(hidden_size=2048, intermediate_size=5632, num_hidden_layers=7)
    with torch.device("cuda"):
        return transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)


def _move(make: Callable[[], Any], is_upload: bool, _: Path) -> Program:
    model = make()
    return (model.cuda, model.cpu) if is_upload else (model.cpu, model.cuda)


def _from_pretrained(folder: Path) -> Program:
    model = _llama()
    model.save_pretrained(folder)
    return functools.partial(type(model).from_pretrained, folder, device_map="cuda"), lambda: None


def _load_mapped(folder: Path) -> Program:
    torch.save(_llama().cpu().state_dict(), folder / "weights.pt")
    return functools.partial(torch.load, folder / "weights.pt", map_location="cuda", mmap=True), lambda: None


PROGRAMS: dict[str, Callable[[Path], Program]] = {
    "load_state_dict_1024x12": functools.partial(_load_weights, 1024, 12),
    "load_state_dict_4096x2": functools.partial(_load_weights, 4096, 2),
    "augmentations": _augment,
    "model.cuda()_small_weights": functools.partial(_move, _small_layers, True),
    "model.cpu()_small_weights": functools.partial(_move, _small_layers, False),
    "from_pretrained_1GB": _from_pretrained,
    "torch.load(mmap=True)_1GB": _load_mapped,
    "model.cpu()_1GB": functools.partial(_move, _llama, False),
}


def time_program(name: str) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        call, before = PROGRAMS[name](Path(folder))
        return Result(GROUP, name, override_times(call, 3 if name.endswith("1GB") else 9, before))


def benchmarks() -> Iterator[Benchmark]:
    for name in PROGRAMS:
        yield Benchmark(GROUP, name, functools.partial(time_program, name))
