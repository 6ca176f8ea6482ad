"""The ahead-of-time compiler, and the declarations of the kernels' arguments."""

import dataclasses

import pytest
import triton
import triton.language as tl

from aot_kernels.compiler import arguments as arg
from aot_kernels.compiler import cubins, variants
from aot_kernels.compiler.cpp_tables import write_planner_table
from aot_kernels.compiler.variants import VARIANTS, Variant
from support.processes import COMPILER, ROOT, run


def test_only_changed_kernels_are_compiled(tmp_path):
    first, second = (cubins.Image(variant, 90, tmp_path) for variant in VARIANTS[:2])
    assert [cubins.build(jobs, 1) for jobs in ([first], [first], [first, second])] == [1, 0, 1]


def test_a_variant_that_does_not_compile_fails_the_build(tmp_path):
    with pytest.raises(RuntimeError, match=r"cannot build gemscopy_rows_b8_rank1_block100_t128 for sm_90"):
        cubins.build([cubins.Image(Variant("rows", 100, 128, rank=1), 90, tmp_path)], 1)


def test_broken_promises_fail_the_build():
    wide = Variant("rows", 256, 256, vec=16, rank=1)
    ptx = cubins.compile_variant(wide, 90).asm["ptx"]
    with pytest.raises(ValueError, match="widest"):
        cubins.check_ptx(ptx.replace("global.v4", "global.v2"), wide)
    with pytest.raises(ValueError, match="parameters"):
        cubins.check_ptx(ptx, Variant("rows", 256, 256, vec=16, rank=2))


@pytest.mark.parametrize(
    ("isa", "assembler", "drivers"),
    [("8.1", "12.1", (12000, 12010)), ("8.7", "12.8", (12000, 12080)), ("9.4", "13.4", (13000, 13040))],
)
def test_the_drivers_that_images_need(isa, assembler, drivers):
    isa_driver = cubins.oldest_drivers(f".version {isa}", assembler)
    assert (isa_driver["cubin_driver"], isa_driver["ptx_driver"]) == drivers


@pytest.mark.parametrize("arch", [90, 120])
@pytest.mark.parametrize("family", variants.KERNELS)
def test_each_family_compiles(family, arch):
    """The build under test may be for other GPUs, or by another Triton."""
    variant = [variant for variant in VARIANTS if variant.family == family][-1]
    assert variant.name.encode() in cubins.compile_variant(variant, arch).asm["cubin"]


@pytest.mark.parametrize("arch", [87, 100, 120])
def test_cubins_are_not_tied_to_one_gpu(arch):
    assert f".target sm_{arch}\n" in cubins.compile_variant(VARIANTS[0], arch).asm["ptx"]


def test_the_cache_knows_a_kernels_constants(tmp_path, monkeypatch):
    """A cast's mode follows from the architecture, and is no field of the variant."""
    job = cubins.Image(next(variant for variant in VARIANTS if variant.casts), 90, tmp_path)
    before = job.fingerprint()
    monkeypatch.setattr(Variant, "constants", lambda self, arch, real=Variant.constants: real(self, 80))
    assert job.fingerprint() != before


@triton.jit
def address_after_one_word(count: arg.Int, dst: arg.Address, BLOCK: tl.constexpr):
    tl.store(dst.to(tl.pointer_type(tl.uint8)) + tl.arange(0, BLOCK), count)


@triton.jit
def untyped(dst: arg.Address, count):
    pass


def test_an_address_after_an_odd_number_of_words_is_placed_as_the_ptx_has_it(monkeypatch):
    monkeypatch.setitem(variants.KERNELS, "fill", address_after_one_word)
    variant = Variant("fill", 128, 128)
    ptx = cubins.compile_variant(variant, 90).asm["ptx"]
    assert (
        [(field.offset, field.size) for field in variant.fields] == cubins.parameter_places(ptx)[:2] == [(0, 4), (8, 8)]
    )
    unpadded = [variant.fields[0], dataclasses.replace(variant.fields[1], offset=4)]
    monkeypatch.setattr(Variant, "fields", unpadded)
    with pytest.raises(ValueError, match="parameters"):
        cubins.check_ptx(ptx, variant)


def test_an_argument_needs_a_type():
    with pytest.raises(TypeError, match="untyped's argument count"):
        arg.declared_by(untyped)


@pytest.mark.parametrize(
    ("fields", "compiles"),
    [
        (".dst = copy.dst, .pattern = pattern, .count = count, .lead = 0, .dims = copy.dims", True),
        (".dst = copy.dst, .pattern = pattern, .lead = 0, .dims = copy.dims", False),
        (".dst = copy.dst, .pattern = pattern, .count = count, .lead = 0", False),
        (".dst = copy.dst, .pattern = pattern, .length = count, .lead = 0, .dims = copy.dims", False),
        (".dst = copy.dst, .count = count, .pattern = pattern, .lead = 0, .dims = copy.dims", False),
        (".dst = count, .pattern = pattern, .count = copy.dst, .lead = 0, .dims = copy.dims", False),
    ],
    ids=["right", "missing", "last missing", "unknown", "out of order", "values swapped"],
)
def test_only_the_right_fields_compile(tmp_path, fields, compiles):
    write_planner_table(tmp_path)
    (tmp_path / "fill.cpp").write_text(f"""
        #include "plan/plan.h"
        using namespace gemscopy::plan;
        auto fill(const Copy& copy, const Pattern& pattern, int64_t count) {{ return FillArguments{{{fields}}}; }}
    """)
    done = run(
        *COMPILER, "-w", "-fsyntax-only", f"-I{ROOT / 'csrc'}", f"-I{tmp_path}", tmp_path / "fill.cpp", check=False
    )
    assert (done.returncode == 0) == compiles, done.stderr
