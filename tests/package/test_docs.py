"""The docs' code runs, and their links lead somewhere."""

import re
import sys

import pytest
import torch

from support.processes import ROOT, run
from support.programs import HAS_TORCHSCRIPT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
RECIPES = ROOT / "docs" / "recipes.md"


def blocks_of(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(), re.S)


def run_example(source, folder):
    assert "assert" in source
    (folder / "example.py").write_text(source)  # TorchScript needs the source in a file
    run(sys.executable, "example.py", cwd=folder, env={"GEMSCOPY_HOST_THREADS": "4"})


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page) and page != RECIPES], ids=lambda p: p.name)
def test_the_examples_of_a_page(page, tmp_path):
    run_example("\n".join(block for block in blocks_of(page) if HAS_TORCHSCRIPT or "torch.jit" not in block), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("library", ["transformers", "lightning", "accelerate", "safetensors"])
def test_a_recipe(library, tmp_path):
    pytest.importorskip(library)
    (recipe,) = (block for block in blocks_of(RECIPES) if re.search(f"^(import|from) {library}", block, re.M))
    run_example(f"{recipe}\nassert bool(gemscopy.stats()['calls']) == {torch.cuda.is_available()}", tmp_path)


def anchors_of(page):
    headings = re.findall("^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub("```.*?```", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors_of(target)), f"{path}#{anchor}"


def test_every_reason_for_a_fallback_is_explained():
    counted = (ROOT / "csrc" / "engine" / "runtime" / "stats.cpp").read_text()
    reasons = set(re.findall(r'"(\w+)",', counted.partition("};")[0]))
    rows = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs" / "fallbacks.md").read_text(), re.M)
    assert "not_cuda" in reasons and reasons <= set(re.findall(r"\w+", " ".join(rows)))
