"""Launches follow torch into any context. Each test has a process of its own, and needs a GPU."""

import textwrap

import pytest
import torch

from support.processes import WITH_SUPPORT, python

pytestmark = pytest.mark.gpu

PRELUDE = """
import ctypes, threading, time, warnings, pytest, torch, gemscopy
from support.backends import on_kernels
driver = ctypes.CDLL("libcuda.so.1")
PAUSE = 400_000_000  # GPU cycles

def assert_in_stream_order():
    x = torch.zeros(64, 96, device="cuda")
    with gemscopy.override(), on_kernels():
        x.add_(1).T.contiguous()  # loading a kernel may wait for the GPU
        torch.cuda._sleep(PAUSE)
        y = x.add_(4).T.contiguous()
    assert (y == 5).all()
"""


def in_a_new_process(source, **env):
    python(PRELUDE + textwrap.dedent(source), env={**WITH_SUPPORT, **env})


@pytest.mark.skipif(not hasattr(torch.cuda, "GreenContext"), reason="this torch has no green contexts")
def test_green_contexts_and_their_streams():
    in_a_new_process("""
        torch.zeros(1, device="cuda")
        context = torch.cuda.GreenContext.create(num_sms=16, device_id=0)
        context.set_context()
        assert_in_stream_order()
        context.pop_context()
        assert_in_stream_order()
        with torch.cuda.stream(context.Stream()):
            assert_in_stream_order()
    """)


def test_the_context_of_another_library():
    in_a_new_process("""
        assert_in_stream_order()
        torch.cuda.synchronize()
        for _ in range(2):  # a new context may get the address of a destroyed one
            context = ctypes.c_void_p()
            assert driver.cuCtxCreate_v2(ctypes.byref(context), 0, 0) == 0
            assert_in_stream_order()
            assert driver.cuCtxDestroy_v2(context) == 0
        assert_in_stream_order()
    """)


def test_with_eager_loading_a_first_use_waits_for_no_other_stream():
    source = """
        x, y = torch.ones(512, 640, device="cuda"), torch.empty(640, 512, device="cuda", dtype=torch.bfloat16)
        gemscopy.zero_(x), torch.cuda._sleep(1), torch.cuda.synchronize()
        with torch.cuda.stream(other := torch.cuda.Stream()):
            torch.cuda._sleep(5 * PAUSE)
        with on_kernels():
            gemscopy.copy_(y, x.T)
        assert not other.query()
    """
    in_a_new_process(source, CUDA_MODULE_LOADING="EAGER")


def test_a_new_thread_is_left_with_a_context_for_cublas():
    in_a_new_process("""
        x = torch.ones(48, 48, device="cuda")
        x.T.contiguous() @ x
        with gemscopy.override(), on_kernels(), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            thread = threading.Thread(target=lambda: x.T.contiguous() @ x)
            thread.start(), thread.join()
        assert not caught, caught[0].message
    """)


def test_a_broken_context_raises_as_with_aten():
    in_a_new_process("""
        x, y = torch.ones(8, 8, device="cuda"), torch.empty(8, 8, device="cuda")
        gemscopy.copy_(y, x.T)
        with pytest.raises(torch.AcceleratorError):
            torch._assert_async(torch.zeros((), device="cuda")), torch.cuda.synchronize()
        warnings.simplefilter("error")
        for call in (lambda: y.copy_(x.T), lambda: y.fill_(2)):  # one kernel is loaded, and one is not
            with pytest.raises(torch.AcceleratorError) as expected:
                call()
            with gemscopy.override(), pytest.raises(torch.AcceleratorError) as actual:
                call()
            assert (str(actual.value), actual.value.error_code) == (str(expected.value), expected.value.error_code)
    """)


def test_the_override_inside_a_graph_capture():
    in_a_new_process("""
        def program(x):
            y = torch.cat([x.T.contiguous(), x.T.half()]).roll(1, 0)
            y[1:3] = 0
            return torch.nn.functional.pad(y, (1, 1))
        x, graph = torch.zeros(6, 8, device="cuda"), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph), gemscopy.override(), on_kernels():
            y = program(x)
        x.normal_()
        graph.replay()
        assert torch.equal(y, program(x))
    """)
