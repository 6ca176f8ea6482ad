import contextlib
from collections import Counter

import pytest
import torch

from support.backends import Backend
from support.interpreter import interpreted
from support.links import link_on

ON_KERNELS = ["interpreter", pytest.param("cuda", marks=pytest.mark.gpu)]


def pytest_addoption(parser):
    parser.addoption("--packages", action="store_true", help="also build and install from source, by pip and by uv")


def pytest_collection_modifyitems(config, items):
    # The longest start first, so that no worker is left to finish one alone.
    items.sort(key=lambda item: not (item.get_closest_marker("slow") or item.get_closest_marker("packages")))
    has_gpu = torch.cuda.is_available()
    for item in items:
        if item.get_closest_marker("gpu") and not has_gpu:
            item.add_marker(pytest.mark.skip(reason="needs a CUDA GPU"))
        if item.get_closest_marker("packages") and not config.getoption("--packages"):
            item.add_marker(pytest.mark.skip(reason="takes minutes and downloads: pass --packages"))


def pytest_terminal_summary(terminalreporter):
    """One line for each reason, where pytest's -rs has one for each test function."""
    reasons = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", []))
    for reason, count in reasons.most_common():
        terminalreporter.line(f"{count} skipped: {reason.removeprefix('Skipped: ')}")


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def _backend(name):
    with interpreted() if name == "interpreter" else contextlib.nullcontext():
        yield Backend(name)


@pytest.fixture(params=ON_KERNELS)
def kernels(request):
    """Runs a test on our kernels: interpreted on the CPU, and on the GPU."""
    yield from _backend(request.param)


@pytest.fixture(params=[*ON_KERNELS, "fallback"])
def backend(request):
    """As `kernels`, and also on plain CPU tensors."""
    yield from _backend(request.param)


@pytest.fixture(params=[pytest.param("cpu", id="stand-in"), pytest.param("cuda", marks=pytest.mark.gpu)])
def link(request):
    """Runs a test on copies between a host and a GPU: behind the stand-in driver, and real ones."""
    with link_on(request.param) as made:
        yield made
        made.finish()


@pytest.fixture
def fresh_compiler():
    torch.compiler.reset()
    # Inductor's caches do not know when this library has changed.
    with (
        torch._inductor.config.patch(fx_graph_cache=False, compile_threads=1),
        torch._functorch.config.patch(enable_autograd_cache=False),
    ):
        yield
