"""Checks that bad indices end in our device-side assert. Each ends its context, so each gets a process of its own."""

import json
import re
from pathlib import Path

from .processes import WITH_SUPPORT, python

# On a shared GPU, the driver sometimes gives the second error for an assert, aten's too.
ASSERT_ERROR = re.compile("device-side assert triggered|unspecified launch failure")
SOURCE = """
    import json
    from fuzzer.bad_indices import in_own_processes
    from {module} import BAD_INDEX_CALLS, call_with, outside

    def error_of(name, index):
        try:
            call_with(name, index, "cuda")
        except RuntimeError as error:
            return str(error)

    tries = [(name, outside(name)[i % 4]) for i, name in enumerate(BAD_INDEX_CALLS)]
    print(json.dumps(in_own_processes(error_of, tries)))
"""


def assert_each_call_asserts(test_file, names):
    """The file has `call_with`, `outside`, and `BAD_INDEX_CALLS` with these names."""
    path = Path(test_file)
    outcomes = json.loads(python(SOURCE.format(module=path.stem), env=WITH_SUPPORT, cwd=path.parent).stdout)
    faults = {
        name: (error, stderr)
        for name, (error, stderr) in zip(names, outcomes, strict=True)
        if not ASSERT_ERROR.search(str(error)) or "gemscopy: index out of range" not in stderr
    }
    assert not faults, json.dumps(faults, indent=1)
