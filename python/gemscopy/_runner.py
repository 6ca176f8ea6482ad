"""The command line, which hands a program to a new Python. It must not import torch."""

import argparse
import os
import shutil
import sys
import sysconfig
from pathlib import Path

PROFILED_PROCESS, PROFILE_OUT = "GEMSCOPY_PROFILED_PROCESS", "GEMSCOPY_PROFILE_OUT"
RANK_PROCESS = "GEMSCOPY_RANK_PROCESS"  # a rank's helpers inherit its RANK, and must not take its file
TAKE_A_VALUE = ("--profile-out", "--check-out", "--check-seed")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m gemscopy",
        usage="%(prog)s [--profile] [--profile-out FILE] (script.py | -m module | command) [arguments]\n"
        "       %(prog)s --check [--check-out FILE] [--check-seed SEED]\n"
        "       %(prog)s [--version | --cmake-dir]",
        description="Runs a program with gemscopy in place of PyTorch's own copy kernels. A command is one such as "
        "torchrun or pytest. Without a program, tries a few ops, and on a GPU compares speeds.",
    )
    parser.add_argument("--profile", action="store_true", help="report at the end what the override saved")
    parser.add_argument("--profile-out", type=Path, metavar="FILE", help="also write that report as JSON")
    parser.add_argument(
        "--check", action="store_true", help="compare every op with aten on this GPU, in about two minutes"
    )
    parser.add_argument("--check-out", type=Path, metavar="FILE", help="also write the findings as JSON")
    parser.add_argument("--check-seed", type=int, metavar="SEED", help="repeat only the call of this seed")
    parser.add_argument("--version", action="version", version=f"gemscopy {sys.modules['gemscopy'].__version__}")
    parser.add_argument("--cmake-dir", action="store_true", help="print the folder that holds the CMake package")
    return parser


def is_being_run() -> bool:
    """While `python -m` imports a package, sys.argv holds "-m" and the arguments that follow the package's name."""
    return sys.argv[:1] == ["-m"] and sys.orig_argv[-len(sys.argv) :][:1] == ["gemscopy"]


def _interpreter_options() -> list[str]:
    *options, name = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
    last = (options.pop() if name == "gemscopy" else name.removesuffix("gemscopy")).removesuffix("m")
    return options if last == "-" else [*options, last]


def _first_line(path: str) -> str:
    with open(path, errors="replace") as file:
        return file.readline(1000)


def _command_for(program: list[str], parser: argparse.ArgumentParser) -> list[str]:
    """What Python itself would run comes first. A command is looked for in this environment, and then on the path."""
    name, python = program[0], [sys.executable, *_interpreter_options()]
    if name.startswith("-") or name.endswith(".py") or Path(name, "__main__.py").exists():
        return [*python, *program]
    own_commands = sysconfig.get_path("scripts")
    found = name if os.path.isfile(name) else shutil.which(name, path=own_commands) or shutil.which(name)
    if found is None:
        parser.error(f"there is no script or command named {name!r}")
    start = _first_line(found)
    is_executable = os.access(found, os.X_OK) and start.startswith(("#!", "\x7fELF"))
    is_python = start.startswith("#!") and "python" in start
    if not is_executable or (is_python and (found == name or os.path.dirname(found) == own_commands)):
        return [*python, found, *program[1:]]
    if is_python:
        print(f"gemscopy: {found} is not of this Python environment, so it may lack gemscopy", file=sys.stderr)
    return [os.path.abspath(found), *program[1:]]


def run_command_line() -> argparse.Namespace:
    """Returns only if they name no program."""
    own: list[str] = []
    program = sys.argv[1:]
    while program and (program[0].startswith(("--", "-h")) or (own and own[-1] in TAKE_A_VALUE)):
        own.append(program.pop(0))
    parser = _parser()
    options = parser.parse_args([argument for argument in own if argument != "--"])
    out = options.profile_out
    options.check = options.check or options.check_out is not None or options.check_seed is not None
    for flag, path in (("--profile-out", out), ("--check-out", options.check_out)):
        if path and (path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK)):
            parser.error(f"{flag} must be a file that can be written, but is {str(path)!r}")
    if not program:
        if options.profile or out:
            parser.error("give a script, a command, or -m and a module, to profile")
        return options
    if options.cmake_dir or options.check:
        parser.error(f"{'--check' if options.check else '--cmake-dir'} takes no program, but got {program[0]!r}")
    command = _command_for(program, parser)
    if os.environ.get("TORCH_DEVICE_BACKEND_AUTOLOAD", "1") != "1":
        print("gemscopy: with TORCH_DEVICE_BACKEND_AUTOLOAD=0 the program must import gemscopy", file=sys.stderr)
    os.environ["GEMSCOPY_ENABLE"] = "1"
    if options.profile or out:
        os.environ.pop(RANK_PROCESS, None)
        os.environ.update({PROFILED_PROCESS: str(os.getpid()), PROFILE_OUT: str(out.resolve()) if out else ""})
        folders = [str(Path(__file__).resolve().with_name("_exit_hook")), os.environ.get("PYTHONPATH")]
        if not (sys.flags.ignore_environment or sys.flags.no_site):
            os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    os.execv(command[0], command)
