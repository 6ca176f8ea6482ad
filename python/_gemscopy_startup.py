"""What `import torch` runs of gemscopy. It lies outside the package, so it costs nothing unless it is wanted."""

import functools
import os
import sys

ON, OFF = ("1", "true", "yes", "y", "on"), ("", "0", "false", "no", "n", "off")


@functools.cache
def _means_on(text: str) -> bool:
    word = text.strip().strip("'\"").lower()
    if word not in ON + OFF:  # a warning would break `import torch` under -W error
        print(f"gemscopy: GEMSCOPY_ENABLE must be 1 or 0, but is {text!r}. The override stays off.", file=sys.stderr)
    return word in ON


def is_wanted() -> bool:
    return _means_on(os.environ.get("GEMSCOPY_ENABLE", ""))


def when_torch_is_imported() -> None:
    """The package turns the override on at the end of its own import, which may be the one that imports torch."""
    if not is_wanted():
        return
    try:
        import gemscopy  # noqa: F401
    except Exception as error:  # it would break `import torch`, and so would a warning under -W error
        print(f"gemscopy: GEMSCOPY_ENABLE is set, but the override stays off: {error!r}", file=sys.stderr)
