"""A host, a GPU and the link between them: real ones, or CPU memory behind the stand-in driver and the interpreter."""

import contextlib
import ctypes
import functools
import os
import tempfile
import textwrap
import weakref
from pathlib import Path

import torch

import gemscopy
from gemscopy._native import build_record
from gemscopy._testing import substituted

from .interpreter import run_launch
from .processes import COMPILER, ROOT, WITH_SUPPORT, python, run

BUILT_ARCH = build_record()["architectures"][0].replace(".", "")
HOMES = ["pageable", "pinned", "registered"]
PAUSE = 400_000_000  # GPU cycles, about a fifth of a second


def build_stand_in(path, *flags):
    run(*COMPILER, *flags, "-shared", "-fPIC", *(ROOT / "tests/launch").glob("stand_in_*.cpp"), "-o", path)


def bytes_of(buffer):
    return buffer.view(torch.uint8)


class RealLink:
    device = "cuda"

    def __init__(self):
        self.side_stream = torch.cuda.Stream()

    def to_gpu(self, buffer):
        return bytes_of(buffer).cuda().view(buffer.dtype)

    def to_host(self, buffer, home):
        """A copy of a flat buffer. A registered one is unregistered just before it is freed."""
        data = bytes_of(buffer).to("cpu", copy=True)
        if home == "registered":
            array, runtime = data.numpy(), torch.cuda.cudart()
            torch.cuda.check_error(runtime.cudaHostRegister(data.data_ptr(), data.nbytes, 0))
            weakref.finalize(array, lambda kept: runtime.cudaHostUnregister(kept.data_ptr()), data)
            data = torch.from_numpy(array)
        return (data.pin_memory() if home == "pinned" else data).view(buffer.dtype)

    def on_side_stream(self):
        return torch.cuda.stream(self.side_stream)

    def hold(self, cycles=PAUSE):
        torch.cuda._sleep(cycles)

    def is_busy(self):
        return not torch.cuda.current_stream().query()

    def finish(self):
        torch.cuda.synchronize()


@functools.cache
def stand_in_driver():
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "stand_in.so"))
        build_stand_in(path)
        return path, ctypes.CDLL(path)


class StandInLink:
    """The engine's temporaries are not stream-ordered here, so a copy that takes one must not be held."""

    device = "cpu"
    KernelRunner = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_uint, ctypes.c_void_p, ctypes.c_size_t)

    def __init__(self):
        self.path, self.driver = stand_in_driver()
        self.on_host, self.errors = set(), []

    def to_gpu(self, buffer):
        return bytes_of(buffer).clone().view(buffer.dtype)

    def to_host(self, buffer, home, pinned_bytes=None):
        return self.declare(self.to_gpu(buffer), home, pinned_bytes)

    def declare(self, tensor, home, pinned_bytes=None):
        begin, kind = tensor.data_ptr(), {"pageable": 0, "read-only": 2}.get(home, 1)
        self.on_host.add(begin)
        self.driver.stand_in_declare(*map(ctypes.c_uint64, (begin, begin + (pinned_bytes or tensor.nbytes))), kind)
        weakref.finalize(tensor.untyped_storage(), self._forget, begin)
        return tensor

    def _forget(self, begin):
        self.on_host.discard(begin)
        self.driver.stand_in_forget(ctypes.c_uint64(begin))

    def run_kernel(self, name, programs, block, size):
        try:
            run_launch(name.decode(), programs, ctypes.string_at(block, size))
        except Exception as error:  # it cannot pass through the driver
            self.errors.append(error)

    def on_side_stream(self):
        return substituted(stream=0x51DE)

    def hold(self, cycles=None):
        os.environ["STAND_IN_HOLDS"] = "1"

    def is_busy(self):
        return self.driver.stand_in_waiting_work() > 0

    def finish(self):
        os.environ.pop("STAND_IN_HOLDS", None)
        self.driver.stand_in_finish()
        if self.errors:
            raise self.errors.pop()


@contextlib.contextmanager
def stand_in_link(gpu=0):
    """Each number is another GPU, with kernels of its own."""
    link = StandInLink()
    runner = link.KernelRunner(link.run_kernel)
    link.driver.stand_in_run_kernels_by(runner)
    os.environ.update(STAND_IN_ARCH_0=BUILT_ARCH, STAND_IN_ARCH_1=BUILT_ARCH, STAND_IN_LOGS="0")
    try:
        with substituted(cpu_as_gpu=gpu, driver=link.path, is_on_host=link.on_host.__contains__):
            yield link
    finally:
        del os.environ["STAND_IN_LOGS"]
        link.finish()


def load_kernels(link):
    """Any launch does. Until then a copy takes a kernel only where aten does."""
    gemscopy.zero_(torch.empty(1, device=link.device))


@contextlib.contextmanager
def link_on(device, has_kernels=True):
    with contextlib.nullcontext(RealLink()) if device == "cuda" else stand_in_link() as link:
        if has_kernels:
            load_kernels(link)
        yield link


def in_new_process(device, source, **variables):
    """Runs a program that has a `link` on which nothing has been copied or loaded."""
    start = f"""
        import contextlib, os, torch, gemscopy
        from support.backends import *
        from support.links import *
        lasting = contextlib.ExitStack()
        link = lasting.enter_context(link_on({device!r}, has_kernels=False))
    """
    program = "".join(map(textwrap.dedent, (start, source, "lasting.close()")))
    return python(program, env=WITH_SUPPORT | variables)


@contextlib.contextmanager
def threads(count):
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
