"""Stand-ins for the GPU of --check. Its worker imports them."""

import contextlib
import os
import signal
from dataclasses import dataclass, field

from fuzzer.as_on_gpu import QUICK_TO_INTERPRET, CpuOracle
from gemscopy._check.cases import Rig
from gemscopy._inspect import activity
from gemscopy._testing import substituted

from .backends import launches_go_to
from .interpreter import run_launch

_lasting = contextlib.ExitStack()


@dataclass(frozen=True)
class InterpreterRig(Rig):
    """Its clock counts: aten takes 100 us for anything, and our kernels half of that."""

    device: str = "cpu"
    oracle: CpuOracle = field(default_factory=CpuOracle)
    variants: tuple = ("gemscopy_interleave_b32_x4_table3968_block256_t128", "gemscopy_fill_b128_rank1_block256_t128")
    random_rounds: tuple = (5, 5)
    timed_rounds: tuple = (1, 1)
    elements: tuple = (300, 512, 512)
    # Prefixes of kernels' names, and an op.
    spoiled: tuple = ()
    crashing: tuple = ()
    slow_op: str = ""

    def is_present(self):
        return True

    def enter(self):
        _lasting.enter_context(launches_go_to(self.launch))
        thresholds = QUICK_TO_INTERPRET | {
            "fill.memset_bytes": 0,
            "run_length.least_unwaited_steps": 0,
        }  # all of our tensors are small
        _lasting.enter_context(substituted(thresholds=thresholds))

    def launch(self, name, programs, block):
        if name.startswith(self.crashing):
            os.kill(os.getpid(), signal.SIGSEGV)
        run_launch(name, programs, block, only=range(programs - name.startswith(self.spoiled)))

    def describe_gpu(self):
        return {"name": "the interpreter", "driver": "none"}

    def microseconds(self, call, is_host_copy):
        def count_only(launch):  # the host needs those results
            if launch.kernel.startswith(("gemscopy_count_mask", "gemscopy_sum_counts")):
                run_launch(launch.kernel, launch.programs, launch.arguments)

        with substituted(interpreter=count_only), activity() as seen:
            call()
        return 400 if self.slow_op in seen.calls else 50 if seen.launches else 100
