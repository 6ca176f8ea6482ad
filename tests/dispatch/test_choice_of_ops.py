"""`only`, `exclude` and GEMSCOPY_EXCLUDE, and the counts by op."""

import re

import pytest
import torch

import gemscopy
from support.dispatcher import aten_registrations, replaced_ops


def served(kernels):
    x = kernels.arange(4, 6)
    gemscopy.reset_stats()
    assert torch.cat([x, x]).flip(0).roll(1, 1).shape == (8, 6)
    return set(gemscopy.stats()["calls"])


@pytest.fixture(autouse=True)
def _off_afterwards(kernels):
    yield
    gemscopy.disable()


def test_blocks_choose_ops_and_restore_the_earlier_choice(kernels):
    before = aten_registrations()
    gemscopy.enable(exclude=["flip", "clone"])
    assert served(kernels) == {"cat", "roll"}
    with gemscopy.override(only="flip"):
        assert served(kernels) == {"flip"} and aten_registrations()["cat"] == before["cat"]
        with gemscopy.override():
            assert served(kernels) == {"cat", "flip", "roll"}
        with gemscopy.override(only=("cat", "roll"), exclude={"roll"}):
            assert served(kernels) == {"cat"}
        with gemscopy.override(only=[]):
            assert served(kernels) == set() and gemscopy.is_enabled()
        assert served(kernels) == {"flip"}
    assert served(kernels) == {"cat", "roll"}
    gemscopy.disable()
    assert aten_registrations() == before


@pytest.mark.parametrize("argument", ["only", "exclude"])
def test_an_unknown_name_lists_the_known_ones_and_changes_nothing(kernels, argument):
    known = {name.split(".")[0] for name in replaced_ops()} | {"host"}
    gemscopy.enable(only=["flip"])
    with pytest.raises(ValueError, match=f"{argument} holds 'catt'") as error:
        gemscopy.enable(**{argument: ["cat", "catt"]})
    assert set(re.findall(r"\w+", str(error.value).partition("known ops are")[2])) == known
    with (
        pytest.raises(ValueError, match="'stack', which is served through cat"),
        gemscopy.override(**{argument: ["stack"]}),
    ):
        pass
    with pytest.raises(TypeError, match=argument):
        gemscopy.enable(**{argument: [torch.cat]})
    assert served(kernels) == {"flip"}


def test_a_bare_enable_obeys_the_variable(kernels, monkeypatch):
    monkeypatch.setenv("GEMSCOPY_EXCLUDE", "cat, flip,copy_,clone,")
    with gemscopy.override():
        assert served(kernels) == {"roll"}
    with gemscopy.override(only=["cat"]):
        assert served(kernels) == {"cat"}
    monkeypatch.setenv("GEMSCOPY_EXCLUDE", "cat,stack")
    with pytest.warns(UserWarning, match="GEMSCOPY_EXCLUDE holds 'stack'.* stays off"):
        gemscopy.enable()
    assert not gemscopy.is_enabled()


def test_calls_are_counted_by_op_until_a_reset(kernels):
    x = kernels.arange(4, 6)
    gemscopy.reset_stats()
    gemscopy.clone(x)
    with gemscopy.override():
        torch.stack([x.clone(), x])
        with pytest.raises(IndexError):
            x.flip(5)
    counts = gemscopy.stats()
    assert (counts["calls"], counts["launches"], counts["fallbacks"]) == ({"clone": 2, "cat": 1}, 3, {"invalid": 1})
    gemscopy.reset_stats()
    assert gemscopy.stats() == {"launches": 0, "kernels": {}, "fallbacks": {}, "calls": {}}
