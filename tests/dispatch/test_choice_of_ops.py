"""`only`, `exclude` and GEMSCOPY_EXCLUDE, and the counts by op."""

import pytest
import torch

import gemscopy
from gemscopy._inspect import activity
from support.dispatcher import replaced_ops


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
    gemscopy.enable(exclude=["flip", "clone"])
    assert served(kernels) == {"cat", "roll"}
    with gemscopy.override(only="flip"):
        assert served(kernels) == {"flip"} and gemscopy.enabled_ops() == ["flip"]
        with gemscopy.override():
            assert served(kernels) == {"cat", "flip", "roll"}
        with gemscopy.override(only=("cat", "roll"), exclude={"roll"}):
            assert served(kernels) == {"cat"}
        with gemscopy.override(only=[]):
            assert served(kernels) == set() and gemscopy.is_enabled()
        assert served(kernels) == {"flip"}
    assert served(kernels) == {"cat", "roll"}
    gemscopy.disable()
    assert served(kernels) == set() and gemscopy.enabled_ops() is None


def test_enabled_ops_lists_every_name(kernels):
    with gemscopy.override():
        assert gemscopy.enabled_ops() == sorted({name.split(".")[0] for name in replaced_ops()} | {"host"})
    with gemscopy.override(exclude=["host"]):
        assert {"copy_", "host"} & set(gemscopy.enabled_ops()) == {"copy_"}


@pytest.mark.parametrize("name", ["masked_fill", "masked_fill_", "scatter", "scatter_", "index_copy", "index_fill"])
def test_a_name_covers_all_forms(kernels, name):
    x, index, stem = kernels.arange(4), kernels.tensor([1]), name.removesuffix("_")
    arguments = (x > 1, 7) if stem == "masked_fill" else (0, index, 7 if stem == "index_fill" else x[:1] + 1)
    for choice, is_served in (({"exclude": [name]}, False), ({"only": [name]}, True)):
        for form in (stem, f"{stem}_"):
            with gemscopy.override(**choice), activity() as seen:
                getattr(x, form)(*arguments)
            assert any("masked" in kernel or "indexed" in kernel for kernel in seen.kernels) == is_served


@pytest.mark.parametrize(
    ("text", "ops"),
    [
        *((text, ["cat"]) for text in ("aten::cat", "aten.cat", "Cat", "cat.out", " CAT ", "torch.cat", "cat.default")),
        ("torch.ops.aten.cat.out", ["cat"]),
        ("where.self", ["where"]),
        ("Tensor.index_put_", ["_index_put_impl_"]),
        ("chunk-cat", ["_chunk_cat"]),
        ("cat; flip", ["cat", "flip"]),
        ("['cat', 'flip']", ["cat", "flip"]),
    ],
)
def test_names_as_users_type_them(kernels, monkeypatch, text, ops):
    with gemscopy.override():
        every = set(gemscopy.enabled_ops())
    gemscopy.enable(only=text)
    assert gemscopy.enabled_ops() == ops
    monkeypatch.setenv("GEMSCOPY_EXCLUDE", text)
    gemscopy.enable()
    assert every - set(gemscopy.enabled_ops()) == set(ops)


@pytest.mark.parametrize("argument", ["only", "exclude"])
def test_an_unknown_name_gets_the_nearest_and_changes_nothing(kernels, argument):
    gemscopy.enable(only=["flip"])
    for typo, advice in (("catt", "nearest is 'cat'"), ("maskedfil", "'masked_fill'"), ("matmul", "enabled_ops")):
        with pytest.raises(ValueError, match=f"{argument} holds '{typo}'.*{advice}") as error:
            gemscopy.enable(**{argument: ["cat", typo]})
        assert len(str(error.value)) < 200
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
