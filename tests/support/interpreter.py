"""Runs the planner's launches on CPU memory, with the real kernel source in Triton's interpreter.

The interpreter is driven directly, as TRITON_INTERPRET would also reach Inductor's kernels. Two things are
added to it: twins of the inline assembly, and checks of what kernels promise the compiler.
"""

import contextlib
import dataclasses
import functools
import threading
from unittest import mock

import numpy as np
import triton.language as tl
from triton.runtime import interpreter as triton_interpreter
from triton.runtime.interpreter import InterpretedFunction, TensorHandle, _get_np_dtype, interpreter_builder
from triton.runtime.jit import JITFunction

from aot_kernels.compiler.variants import VARIANTS
from aot_kernels.kernels import ptx, ptx_sums

from . import ptx_sum_twins, ptx_twins
from .backends import launches_go_to
from .memory import program

BY_NAME = {variant.name: variant for variant in VARIANTS}
TWINS = {ptx.__name__: ptx_twins, ptx_sums.__name__: ptx_sum_twins}
_one_at_a_time = threading.Lock()
TYPES = {"i32": tl.int32, "u32": tl.uint32, "i64": tl.int64}
# The compiler unwraps a constexpr before these.
AS_COMPILED = {
    "__getattr__": lambda self, name: getattr(object.__getattribute__(self, "value"), name),
    "__lshift__": lambda self, other: self.value << getattr(other, "value", other),
    "__rmod__": lambda self, other: other % self.value,
}


@functools.cache
def _interpreted(function):
    if function.__module__ in TWINS:
        return getattr(TWINS[function.__module__], function.__name__)
    return InterpretedFunction(function).rewrite()


def _call(jit_function, *arguments):
    return _interpreted(jit_function.fn)(*arguments)


def _load(pointers, mask, other, *_):
    dtype = pointers.get_element_ty()
    fill = None if other is None else other.data
    return TensorHandle(program.load(pointers.data, mask.data, _get_np_dtype(dtype), fill), dtype)


def _store(pointers, value, mask, *_):
    program.store(pointers.data, value.data, mask.data)


def _shift_right(lhs, rhs):
    """The interpreter's own changes its operands' dtypes in place."""
    signed = f"i{lhs.data.itemsize}"
    return TensorHandle((lhs.data.astype(signed) >> rhs.data.astype(signed)).astype(lhs.data.dtype), lhs.dtype.scalar)


def _fused_multiply_add(a, b, c):
    """The interpreter's own rounds twice."""
    wide = np.float64 if a.data.dtype == np.float32 else np.longdouble
    return TensorHandle((a.data.astype(wide) * b.data + c.data).astype(a.data.dtype), a.dtype.scalar)


def _per_axis(values):
    values = getattr(values, "value", values)
    return [int(getattr(v, "value", v)) for v in (values if isinstance(values, (tuple, list, tl.tuple)) else [values])]


def _multiple_of(tensor, values):
    for axis, multiple in enumerate(_per_axis(values)):
        data = tensor.handle.data
        # For offsets that also come in contiguous groups, the promise is about each group's first.
        starts = data if tensor.dtype.is_ptr() else np.moveaxis(data, axis, 0)[::multiple]
        assert not (starts % multiple).any(), f"the promise of a multiple of {multiple} is broken"
    return tensor


def _max_contiguous(tensor, values):
    for axis, length in enumerate(_per_axis(values)):
        data = np.moveaxis(tensor.handle.data, axis, 0)
        groups = data.reshape(-1, length, *data.shape[1:])
        assert (np.diff(groups, axis=1) == 1).all(), f"the promise of {length} contiguous elements is broken"
    return tensor


@contextlib.contextmanager
def _interpreting(kernel):
    languages = [triton_interpreter._patch_lang(function.fn) for function in (kernel, tl.standard.max)]
    builder = {
        "create_masked_load": _load,
        "create_masked_store": _store,
        "create_ashr": _shift_right,
        "create_fma": _fused_multiply_add,
        "options": dataclasses.replace(interpreter_builder.options, debug=True, sanitize_overflow=False),
    }
    try:
        with (
            mock.patch.object(JITFunction, "__call__", _call),
            mock.patch.multiple(interpreter_builder, **builder),
            mock.patch.multiple(tl, multiple_of=_multiple_of, max_contiguous=_max_contiguous),
            mock.patch.object(tl.tensor, "__index__", lambda self: int(self.handle.data[0])),
            mock.patch.multiple(tl.constexpr, create=True, **AS_COMPILED),
            np.errstate(all="ignore"),
        ):
            yield
    finally:
        for language in reversed(languages):
            language.restore()


def unpack(variant, block):
    """The kernel's arguments, read from the parameter block as the GPU would."""

    def value_of(field):
        kind = TYPES[field.scalar]
        data = np.frombuffer(block, _get_np_dtype(kind), field.count or 1, field.offset)
        scalars = tuple(tl.tensor(TensorHandle(data[i : i + 1].copy(), kind), kind) for i in range(len(data)))
        return scalars if field.count else scalars[0]

    size = variant.argument_bytes
    assert block[size:] == bytes(-size % 8 + 16), "the block must end in two null scratch pointers"
    return {field.name: value_of(field) for field in variant.fields}


def run_launch(name, programs, block, arch=90, only=None):
    """Runs every program of a launch, or `only` those listed."""
    variant = BY_NAME[name]
    assert 0 < programs < 2**31
    arguments = {**unpack(variant, block), **variant.constants(arch)}
    with _one_at_a_time, _interpreting(variant.kernel):
        program.table = np.frombuffer(block, np.int32, variant.table_bytes // 4)
        interpreter_builder.set_grid_dim(programs, 1, 1)
        for index in range(programs) if only is None else only:
            interpreter_builder.set_grid_idx(index, 0, 0)
            variant.kernel(*(arguments[parameter] for parameter in variant.kernel.arg_names))


def interpreted(arch=90):
    return launches_go_to(functools.partial(run_launch, arch=arch))
