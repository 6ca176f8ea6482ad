"""`%load_ext gemscopy` turns the override on, and adds the cell magic `%%gemscopy_profile`."""

import functools
from typing import Any

from ._override import disable, enable, is_enabled
from ._profiler import Report, profile


def _profile_cell(shell: Any, line: str, cell: str) -> Report:
    """Runs the cell, and shows what gemscopy saved in it. `%%gemscopy_profile name` also keeps the report as `name`."""
    from IPython.core.error import UsageError

    name = line.partition("#")[0].strip()
    if name and not name.isidentifier():
        raise UsageError(f"%%gemscopy_profile takes the name of a variable or nothing, but got {name!r}")
    source = shell.transform_cell(f"pass\n{cell}")  # so that lines have the numbers that the cell shows
    code = shell.compile(source, shell.compile.cache(source, shell.execution_count - 1), "exec")
    with profile() as report:
        exec(code, shell.user_global_ns, shell.user_ns)
    if name:
        shell.user_ns[name] = report
    return report


def load_ipython_extension(shell: Any) -> None:
    if not is_enabled():
        enable()
    magic = functools.wraps(_profile_cell)(functools.partial(_profile_cell, shell))
    shell.register_magic_function(magic, "cell", "gemscopy_profile")


def unload_ipython_extension(shell: Any) -> None:
    disable()
