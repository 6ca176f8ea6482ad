"""PyTorch's copy ops at the speed of GPU memory. Importing this also registers `torch.ops.gemscopy`."""

import typing as _typing

from . import _runner

__version__ = "0.3.0"

if _runner.is_being_run():  # spares `python -m gemscopy script.py` an import of torch that it would throw away
    _runner.run_command_line()

from . import _compile, _environment
from ._inspect import explain as explain
from ._inspect import reset_stats as reset_stats
from ._inspect import stats as stats
from ._ipython import load_ipython_extension as load_ipython_extension
from ._ipython import unload_ipython_extension as unload_ipython_extension
from ._ops import *  # noqa: F403
from ._override import disable as disable
from ._override import enable as enable
from ._override import enabled_ops as enabled_ops
from ._override import is_enabled as is_enabled
from ._override import override as override
from ._profiler import Report as Report
from ._profiler import profile as profile

if not _typing.TYPE_CHECKING:  # a type checker reads the imports, and cannot follow this
    __all__ = [name for name in dir() if not name.startswith("_") and "ipython" not in name]

_compile.teach_inductor_when_imported()
_environment.apply_environment()
