"""What the dispatcher holds."""

import torch

import gemscopy


def aten_registrations():
    names = [name for name in torch._C._dispatch_get_all_op_names() if name.startswith("aten::")]
    return {name.removeprefix("aten::"): torch._C._dispatch_dump(name) for name in names}


def replaced_ops():
    """As "name.overload"."""
    with gemscopy.override():
        ours = {name for name, kernels in aten_registrations().items() if "dispatch/override.cpp" in kernels}
    return {name if "." in name else f"{name}.default" for name in ours}
