"""What the dispatcher holds."""

import torch

import gemscopy


def aten_registrations():
    names = [name for name in torch._C._dispatch_get_all_op_names() if name.startswith("aten::")]
    return {name.removeprefix("aten::"): torch._C._dispatch_dump(name) for name in names}


def replaced_ops():
    """As "name.overload"."""
    before = aten_registrations()
    with gemscopy.override():
        changed = {name for name, kernels in aten_registrations().items() if kernels != before[name]}
    return {name if "." in name else f"{name}.default" for name in changed}
