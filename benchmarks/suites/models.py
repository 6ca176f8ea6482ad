"""Whole models, most of them built from their transformers configs, with and without the override."""

import functools
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

import gemscopy

from ..cases import summing_models, training
from ..harness.results import Benchmark, Result, require_same_bits

ROUNDS, DECODED_TOKENS = 11, 16
Step = Callable[[], Tensor]


def _model(architecture: str, config: str, dtype: torch.dtype = torch.float16, **options: Any) -> Any:
    import transformers

    with torch.device("cuda"):
        return getattr(transformers, architecture)(getattr(transformers, config)(**options)).to(dtype).eval()


def _tokens(batch: int, length: int) -> Tensor:
    return torch.randint(3, 20000, (batch, length), device="cuda")


def _encoder(model: Any, inputs: Tensor) -> Step:
    return lambda: model(inputs)[0]


def _images(count: int) -> Tensor:
    return torch.randn(count, 3, 224, 224, device="cuda", dtype=torch.float16)


def _llama() -> Any:
    sizes: dict[str, Any] = {"num_hidden_layers": 8, "hidden_size": 2048, "intermediate_size": 8192}
    return _model("LlamaForCausalLM", "LlamaConfig", num_attention_heads=32, num_key_value_heads=8, **sizes)


def _longformer() -> Any:
    return _model("LongformerModel", "LongformerConfig", attention_window=512, max_position_embeddings=4098)


def _decoder(model: Any, prompt: Tensor) -> Step:
    def decode() -> Tensor:
        output = model(prompt, use_cache=True)
        for _ in range(DECODED_TOKENS):
            output = model(output.logits[:, -1:].argmax(-1), past_key_values=output.past_key_values, use_cache=True)
        logits: Tensor = output.logits
        return logits

    return decode


def _super_resolution() -> Step:
    def convolution(inputs: int, outputs: int) -> torch.nn.Module:
        return torch.nn.Conv2d(inputs, outputs, 3, padding=1, padding_mode="reflect")

    body = [layer for _ in range(8) for layer in (convolution(64, 64), torch.nn.ReLU())]
    layers = convolution(3, 64), *body, convolution(64, 256), torch.nn.PixelShuffle(2), convolution(64, 3)
    images = torch.randn(4, 3, 270, 480, device="cuda", dtype=torch.float16)
    return functools.partial(torch.nn.Sequential(*layers).cuda().half(), images)


def _whisper_beams() -> Step:
    import transformers

    transformers.logging.set_verbosity_error()  # or each call warns that it has two limits on its length
    sizes = {"d_model": 768, "encoder_layers": 12, "decoder_layers": 6}
    for part in ("encoder", "decoder"):
        sizes |= {f"{part}_attention_heads": 12, f"{part}_ffn_dim": 3072}
    model = _model("WhisperForConditionalGeneration", "WhisperConfig", torch.bfloat16, **sizes)
    clips = torch.randn(8, 80, 3000, device="cuda", dtype=torch.bfloat16)
    return lambda: model.generate(clips, num_beams=5, min_new_tokens=DECODED_TOKENS, max_new_tokens=DECODED_TOKENS)


def _mixture_of_experts() -> Step:
    sizes = {"num_hidden_layers": 2, "hidden_size": 2048, "num_experts": 64, "num_experts_per_tok": 8}
    return _encoder(_model("Qwen3MoeModel", "Qwen3MoeConfig", torch.bfloat16, **sizes), _tokens(8, 1024))


def _training(make: Callable[[], summing_models.Training], is_compiled: bool) -> Step:
    from torch._inductor.compile_fx import compile_fx

    with torch.device("cuda"):
        model, loss_of, optimizer = make()
    loss_of = torch.autocast("cuda", torch.bfloat16)(loss_of)
    if not is_compiled:
        return training.training_step(model, loss_of, optimizer)
    # A function is compiled for the override's state at its first call, and each backend gets graphs of its own.
    torch.compiler.reset()
    by_state = {is_on: torch.compile(loss_of, backend=functools.partial(compile_fx)) for is_on in (False, True)}
    return training.training_step(model, lambda: by_state[gemscopy.is_enabled()](), optimizer)


SUMMING = {
    "recommender_training_16384": summing_models.recommender,
    "deberta_training_16x512": summing_models.deberta,
    "cycle_gan_training_8": summing_models.cycle_gan,
    "mixtral_training_8x1024": summing_models.mixtral,
}
MODELS: dict[str, Callable[[], Step]] = {
    "longformer_2x4096": lambda: _encoder(_longformer(), _tokens(2, 4096)),
    "swin_t_64": lambda: _encoder(_model("SwinModel", "SwinConfig"), _images(64)),
    "llama_prefill_8x1024": lambda: _encoder(_llama(), _tokens(8, 1024)),
    "llama_decode_8": lambda: _decoder(_llama(), _tokens(8, 64)),
    "gpt2_8x1024": lambda: _encoder(_model("GPT2LMHeadModel", "GPT2Config"), _tokens(8, 1024)),
    "bert_32x512": lambda: _encoder(_model("BertModel", "BertConfig"), _tokens(32, 512)),
    "vit_64": lambda: _encoder(_model("ViTModel", "ViTConfig"), _images(64)),
    "convnext_t_64": lambda: _encoder(_model("ConvNextModel", "ConvNextConfig"), _images(64)),
    "super_resolution_4": _super_resolution,
    "whisper_5_beams_8": _whisper_beams,
    "qwen3_moe_prefill_8x1024": _mixture_of_experts,
    "graph_training_170000": training.graph_network,
    "u_net_training_16": training.u_net,
    "swin_t_training_64": training.swin,
    **{name: functools.partial(_training, make, False) for name, make in SUMMING.items()},
    **{f"compiled_{name}": functools.partial(_training, make, True) for name, make in SUMMING.items()},
}


def _timed(step: Step) -> tuple[float, Tensor]:
    torch.cuda.synchronize()
    start = time.perf_counter()
    output = step()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1e6, output


def _busy_time(step: Step) -> float:
    """Microseconds for which the GPU runs kernels or copies."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        _timed(step)
    return float(sum(event.self_device_time_total for event in profile.key_averages()))


def _median_time(step: Step) -> float:
    return statistics.median([_timed(step)[0] for _ in range(ROUNDS + 1)][1:])


@torch.no_grad()
def time_model(name: str) -> Result:
    torch.manual_seed(0)
    step = MODELS[name]()
    launches = gemscopy.stats()["launches"]
    times: dict[str, list[float]] = {"aten": [], "gemscopy": []}
    for _ in range(ROUNDS + 1):
        plain_time, expected = _timed(step)
        with gemscopy.override():
            our_time, actual = _timed(step)
        if "training" not in name:  # each step changes the weights, and aten's sums are in no fixed order
            require_same_bits(name, [actual], [expected])
        times["aten"].append(plain_time)
        times["gemscopy"].append(our_time)
    medians = {contender: statistics.median(measured[1:]) for contender, measured in times.items()}
    launches = (gemscopy.stats()["launches"] - launches) // (ROUNDS + 1)
    busy = {"aten": _busy_time(step)}
    with gemscopy.override():
        busy["gemscopy"] = _busy_time(step)
        unprofiled = _median_time(step)
    with gemscopy.profile() as report:
        slowdown = _median_time(step) / unprofiled
    figures, per_step = report.to_dict(), 1000 / (ROUNDS + 1)
    saved = f"{(busy['aten'] - busy['gemscopy']) / 1000:.2f} ms of {busy['gemscopy'] / 1000:.2f}"
    estimate = f"{figures['saved_gpu_seconds'] * per_step:.2f} ms of {(figures['gpu_seconds'] or 0) * per_step:.2f}"
    details = {"launches": launches, "busy": busy, "in GPU time": f"{busy['aten'] / busy['gemscopy']:.2f}x"}
    details |= {"saved GPU time": saved, "profile's GPU time": estimate, "profiled": f"{slowdown:.2f}x"}
    details["remaining"] = figures["remaining_gpu_seconds"]
    return Result("models", name, medians, details)


def benchmarks() -> Iterator[Benchmark]:
    for name in MODELS:
        yield Benchmark("models", name, functools.partial(time_model, name))
