"""What the override does otherwise on a newer torch, whose version is substituted."""

import pytest
import torch

import gemscopy
from build_support.torch_install import SUPPORTED, number_of, series_of
from gemscopy._testing import substituted
from support.backends import falls_back, on_kernels
from support.processes import python

NEWEST = number_of(SUPPORTED[-1])


@pytest.mark.parametrize(
    ("version", "view", "is_left"),
    [
        (214, lambda x: x[:3], False),
        (215, lambda x: x[:3], True),
        (216, lambda x: x[:127].T, True),
        (216, lambda x: x[:128], False),
        (216, lambda x: x[:3, 1:], False),
    ],
)
def test_a_small_dense_zero_is_left_to_a_memset(kernels, version, view, is_left):
    x, expected = (kernels.arange(130, 128) + 1 for _ in range(2))
    view(expected).zero_()
    with substituted(torch_version=version):
        with gemscopy.override(only=["zero_"]), falls_back("not_faster") if is_left else on_kernels():
            view(x).zero_()
        with on_kernels():
            gemscopy.zero_(view(x))
    assert torch.equal(x, expected)


@pytest.mark.parametrize("version", [NEWEST, NEWEST + 1])
def test_the_override_says_once_that_a_newer_torch_is_unverified(version):
    done = python(f"""
        import sys, torch, gemscopy
        gemscopy._C.testing.substitute(torch_version={version})
        assert gemscopy.cat([torch.ones(1)]).tolist() == [1]
        print("named ops", file=sys.stderr)
        for _ in range(2):
            gemscopy.enable()
        assert gemscopy.is_enabled()
    """)
    assert done.stderr.startswith("named ops\n")
    assert done.stderr.count(f"unverified on torch {series_of(version)}") == (version > NEWEST)
    assert ("python -m gemscopy --check" in done.stderr) == (version > NEWEST)


def test_a_warning_that_is_an_error_leaves_the_override_off():
    done = python(f"""
        import warnings, gemscopy
        gemscopy._C.testing.substitute(torch_version={NEWEST + 1})
        warnings.simplefilter("error")
        try:
            gemscopy.enable()
        except UserWarning:
            print(gemscopy.is_enabled())
    """)
    assert done.stdout == "False\n"
