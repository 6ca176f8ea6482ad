"""Python runs this before a program that the runner profiles. If that never loads gemscopy, this says so at exit."""

import atexit
import importlib
import importlib.util
import os
import sys

WHY = "The program never imported torch, or turned off its loading of extensions, so nothing was measured."
EMPTY_REPORT = {
    "not_measured": WHY,
    **dict.fromkeys(["rank", "gpu_seconds", "remaining_gpu_seconds"]),
    **dict.fromkeys(["wall_seconds", "saved_gpu_seconds", "saved_wall_seconds"], 0.0),
    **dict.fromkeys(["gpu_seconds_are_whole", "has_compiled_sums", "is_little_gain"], False),
    **dict.fromkeys(["ops", "lines", "left_to_aten", "not_replayed"], ()),
    "method": "",
}


def _report_nothing(process: int) -> None:
    if os.getpid() != process or "gemscopy._environment" in sys.modules:
        return
    print(f"\ngemscopy: {WHY}", file=sys.stderr)
    if out := os.environ.get("GEMSCOPY_PROFILE_OUT"):
        with open(out, "w") as file:
            importlib.import_module("json").dump(EMPTY_REPORT, file)


def _leave_no_trace() -> None:
    """The program gets the path and the sitecustomize that it would have had."""
    folder, _, earlier = os.environ.pop("PYTHONPATH").partition(os.pathsep)
    if earlier:
        os.environ["PYTHONPATH"] = earlier
    sys.path.remove(folder)
    own = sys.modules.pop(__name__)
    sys.modules[__name__] = importlib.import_module(__name__) if importlib.util.find_spec(__name__) else own


atexit.register(_report_nothing, os.getpid())
_leave_no_trace()
