"""What `import torch` runs of gemscopy. It lies outside the package, so it costs nothing unless it is wanted."""

import atexit
import functools
import os
import sys

ON, OFF = ("1", "true", "yes", "y", "on"), ("", "0", "false", "no", "n", "off")
NEVER_ON = "the override was never on. GEMSCOPY_ENABLE=1 or gemscopy.enable() turns it on."


@functools.cache
def _means_on(variable: str, text: str) -> bool:
    word = text.strip().strip("'\"").lower()
    if word not in ON + OFF:  # a warning would break `import torch` under -W error
        print(f"gemscopy: {variable} must be 1 or 0, but is {text!r}. It counts as 0.", file=sys.stderr)
    return word in ON


def is_wanted() -> bool:
    return _means_on("GEMSCOPY_ENABLE", os.environ.get("GEMSCOPY_ENABLE", ""))


def is_verbose() -> bool:
    return _means_on("GEMSCOPY_VERBOSE", os.environ.get("GEMSCOPY_VERBOSE", ""))


def _say_if_never_imported() -> None:
    if "gemscopy" not in sys.modules:
        print(f"gemscopy: {NEVER_ON}", file=sys.stderr)


def when_torch_is_imported() -> None:
    """The package turns the override on at the end of its own import, which may be the one that imports torch."""
    if not is_wanted():
        if is_verbose():
            atexit.register(_say_if_never_imported)
        return
    try:
        import gemscopy  # noqa: F401
    except Exception as error:  # it would break `import torch`, and so would a warning under -W error
        print(f"gemscopy: GEMSCOPY_ENABLE is set, but the override stays off: {error!r}", file=sys.stderr)
