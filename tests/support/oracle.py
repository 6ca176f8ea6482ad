"""Runs one call on gemscopy's op and on aten's, and compares everything that a caller could see."""

import warnings

import pytest
import torch
from torch.utils._pytree import tree_leaves

from gemscopy._check.outcome import storage_bytes
from gemscopy._inspect import activity

from .tensors import assert_same_bits, assert_same_tensor


def geometry(tensor):
    return tensor.shape, tensor.stride(), tensor.storage_offset()


class Recorder:
    """Stands in for `torch.ops.<namespace>`, and remembers the last call's tensors as they were before it."""

    def __init__(self, target):
        self._target, self._root = target, self
        self.tensors = self.before = ()
        self.was_called = False

    def __getattr__(self, name):
        child = Recorder(getattr(self._target, name))
        child._root = self._root
        return child

    def __call__(self, *args, **kwargs):
        root = self._root
        root.tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        root.before, root.was_called = root.snapshot(), True
        return self._target(*args, **kwargs)

    def snapshot(self):
        dense = [t for t in self.tensors if t.layout == torch.strided and not t.is_meta and not t._is_zerotensor()]
        return [(geometry(t), -1 if t.is_inference() else t._version, storage_bytes(t).tolist()) for t in dense]


def _attempt(call, namespace):
    ops = Recorder(namespace)
    torch.manual_seed(0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ops, call(ops)
        except (RuntimeError, IndexError, TypeError, ValueError, OverflowError) as error:
            return ops, error


def assert_like_aten(call, raises=False, versions=True):
    """`call(ops)` makes fresh tensors and calls one op, which `raises` or not. Returns our activity and result."""
    with activity() as seen:
        ours, result = _attempt(call, torch.ops.gemscopy)
    theirs, expected = _attempt(call, torch.ops.aten)
    assert isinstance(expected, Exception) == raises, f"aten gave {expected!r}"
    if raises or isinstance(result, Exception):
        assert type(result) is type(expected), f"gemscopy gave {result!r}, and aten {expected!r}"
        assert ours.was_called, "the call failed before it reached the op"
        assert ours.snapshot() == ours.before, "a call that raises must change nothing"
        return seen, result
    for actual, wanted in zip(tree_leaves(result), tree_leaves(expected), strict=True):
        if wanted is not None:
            assert_same_tensor(actual, wanted, any_nan=True)
            assert (actual.storage_offset(), actual.requires_grad) == (wanted.storage_offset(), wanted.requires_grad)
    for actual, wanted in zip(ours.tensors, theirs.tensors, strict=True):
        assert geometry(actual) == geometry(wanted)
        assert_same_bits(actual, wanted, any_nan=True)
        if versions and not actual.is_inference():
            assert actual._version == wanted._version
    return seen, result


def assert_refused(call, error=RuntimeError, match=None):
    """Our op raises `error`, and changes nothing."""
    ops = Recorder(torch.ops.gemscopy)
    with pytest.raises(error, match=match):
        call(ops)
    assert ops.snapshot() == ops.before
