"""PyTorch's copy ops at the speed of GPU memory. Importing this also registers `torch.ops.gemscopy`."""

import typing as _typing

from ._inspect import explain as explain
from ._inspect import stats as stats
from ._ops import *  # noqa: F403
from ._override import disable as disable
from ._override import enable as enable
from ._override import is_enabled as is_enabled
from ._override import override as override

if not _typing.TYPE_CHECKING:  # a type checker reads the imports, and cannot follow this
    __all__ = [name for name in dir() if not name.startswith("_")]
