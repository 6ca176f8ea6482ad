"""What `import torch` runs of gemscopy. It lies outside the package, so it costs nothing unless it is wanted."""

import os
import sys


def is_wanted() -> bool:
    return os.environ.get("GEMSCOPY_ENABLE", "").strip().lower() in ("1", "true", "yes", "on")


def when_torch_is_imported() -> None:
    """The package turns the override on at the end of its own import, which may be the one that imports torch."""
    if not is_wanted():
        return
    try:
        import gemscopy  # noqa: F401
    except Exception as error:  # it would break `import torch`, and so would a warning under -W error
        print(f"gemscopy: GEMSCOPY_ENABLE is set, but the override stays off: {error!r}", file=sys.stderr)
