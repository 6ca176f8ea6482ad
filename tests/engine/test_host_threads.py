"""The helper threads of copies over the link, each time in a new process."""

import os
import textwrap

import pytest

from support.links import in_new_process

CORES = len(os.sched_getaffinity(0))
pytestmark = [pytest.mark.slow, pytest.mark.skipif(CORES < 2, reason="helpers need a second core")]

# torch gets its threads only once the tensors are made, so that it has started no OpenMP pool.
START = """
    import pathlib, signal, time

    def tasks(are_helpers):
        every = pathlib.Path("/proc/self/task").iterdir()
        return [task for task in every if ((task / "comm").read_text() == "gemscopy\\n") == are_helpers]

    def status(task):
        return dict(line.split(":\\t", 1) for line in (task / "status").read_text().splitlines() if ":\\t" in line)

    def upload():
        with activity() as seen:
            gemscopy.copy_(gpu, host)
        return dict(seen.fallbacks)

    torch.set_num_threads(1)
    values = torch.arange(2.0**22)
    host, gpu = link.to_host(values, "pageable"), link.to_gpu(-values)
    halves, turned = link.to_gpu(values.bfloat16()), link.to_host(-values, "pageable")
    torch.set_num_threads(4)
"""


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def run(request):
    def run_program(source, **variables):
        return in_new_process(request.param, textwrap.dedent(START) + textwrap.dedent(source), **variables)

    return run_program


def test_helpers_start_on_first_need_sleep_when_idle_and_start_no_others(run):
    run(f"""
        gemscopy.enable()
        others = len(tasks(False))
        assert not tasks(True)
        with on_kernels():
            gpu.copy_(host)
            turned.view(2048, -1).T.copy_(gpu.view(-1, 2048))
            halves.copy_(host)
        assert len(tasks(True)) == {min(CORES, 4) - 1} and len(tasks(False)) == others
        time.sleep(1)
        before = [status(task)["voluntary_ctxt_switches"] for task in tasks(True)]
        time.sleep(0.2)
        assert [status(task)["voluntary_ctxt_switches"] for task in tasks(True)] == before
        assert all(status(task)["State"].startswith("S") for task in tasks(True))
        gemscopy.disable()
        assert torch.equal(turned.view(2048, -1).T.flatten(), values) and torch.equal(halves.cpu(), values.bfloat16())
    """)


def test_a_forked_child_can_use_openmp_and_new_helpers(run):
    run("""
        assert not upload()
        if (child := os.fork()) == 0:
            signal.alarm(60)
            is_right = torch.ones(2**22).sum() == 2**22
            if link.device == "cpu":  # CUDA itself does not survive a fork
                is_right &= gpu.zero_() is gpu and not upload() and bool(tasks(True)) and torch.equal(gpu, values)
            os._exit(0 if is_right else 1)
        assert os.waitpid(child, 0)[1] == 0 and not upload()
    """)


def test_helpers_keep_to_the_cores_that_the_caller_has_now(run):
    run("""
        assert not upload()
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, cores[:1])
        assert upload() == {"not_faster": 1}
        os.sched_setaffinity(0, cores[-2:])
        assert not upload()
        assert all(os.sched_getaffinity(int(task.name)) < set(cores[-2:]) for task in tasks(True))
    """)


def test_the_variable_replaces_torchs_count(run):
    source = f"""
        torch.set_num_threads(1)
        assert not upload() and len(tasks(True)) == 1
        for torchs, text in [(4, "1"), (4, "0"), (1, ""), (1, "many"), (1, "9999")]:
            torch.set_num_threads(torchs)
            os.environ["GEMSCOPY_HOST_THREADS"] = text
            with gemscopy.override():
                assert upload() == ({{}} if text == "9999" else {{"not_faster": 1}}), text
        assert len(tasks(True)) < {CORES}
    """
    warnings = run(source, GEMSCOPY_HOST_THREADS=" 2 ").stderr
    assert warnings.count("GEMSCOPY_HOST_THREADS must be") == 1 and "but is 'many'" in warnings


def test_signals_reach_the_caller_and_leave_the_helpers_usable(run):
    run("""
        def interrupt(*_):
            raise TimeoutError

        signal.signal(signal.SIGALRM, interrupt)
        for _ in range(20):
            with contextlib.suppress(TimeoutError):
                signal.setitimer(signal.ITIMER_REAL, 0.002)
                for _ in range(10_000):
                    gemscopy.copy_(gpu, host)
                raise AssertionError("the signal was lost")
        gpu.zero_()
        assert not upload() and torch.equal(gpu.cpu(), values)
        (blocked,) = {int(status(task)["SigBlk"], 16) << 1 for task in tasks(True)}
        assert blocked >> signal.SIGTERM & 1 and not blocked >> signal.SIGBUS & 1
    """)


def test_helpers_do_not_inherit_the_flushing_of_denormals(run):
    run("""
        torch.set_flush_denormal(True)
        assert not upload()
        torch.set_flush_denormal(False)
        host.view(torch.int32).fill_(0x400000)
        wide = link.to_gpu(values.double())
        with link.on_side_stream(), on_kernels():
            link.finish()
            gemscopy.copy_(wide, host)
        assert wide.count_nonzero() == len(wide) and wide.max() < 1e-38
    """)
