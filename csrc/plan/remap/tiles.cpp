// The remap_tile family. aot_kernels/kernels/remap_tiles.py describes the kernel.
#include "plan/common/geometry.h"
#include "plan/remap/families.h"

namespace gemscopy::plan {

std::optional<RemapTiles> RemapTiles::of(const Remap& remap, const Surroundings& src_storage) {
  const std::span dims = remap.dims();
  const auto inner = std::ranges::find(dims, remap.width, &RuledDim::src);
  const auto is_plain = [](const RuledDim& dim) { return dim.src >= 0 && dim.rule.edge != Rule::kConstant; };
  if (inner == dims.begin() || inner == dims.end() || !src_storage.is_aligned || !std::ranges::all_of(dims, is_plain) ||
      !std::all_of(inner, dims.end(), std::mem_fn(&RuledDim::is_linear))) {
    return std::nullopt;
  }
  RemapTiles tiles{.rules = {dims.begin(), inner}};
  for (const RuledDim& dim : tiles.rules) tiles.b_count *= dim.size;
  for (int64_t dst = tiles.b_count * remap.width; const RuledDim& dim : std::span(inner, dims.end())) {
    tiles.a.push_back({dim.size, dst, dim.src});
    dst *= dim.size;
  }
  tiles.a.sort_by_source(1);
  const int rank = std::max<int>(tiles.a.rank(), tiles.rules.size());
  const bool has_variant = shallowest(variants_of(Family::kRemapTile, remap.width, remap.width), false, rank);
  return has_variant && tiles.b_count * remap.width >= kSectorBytes ? std::optional(tiles) : std::nullopt;
}

void add_remap_tiles(const Remap& remap, const RemapTiles& tiles, const RemapThresholds& tuned, Plan& plan) {
  const int width = remap.width, vec = width <= 2 ? kVectorBytes / width : 1;
  const int halo = (remap.dst | tiles.b_count * width) % kSectorBytes == 0 ? 0 : kSectorBytes / width;
  const int64_t run_vectors = ceil_div(tiles.a[0].size, vec), vectors = run_vectors * tiles.a.from(1).count();
  const Variant& variant = variants_of(Family::kRemapTile, width, width)[0];
  // The tiles that share the source's runs go together, since a large image leaves the cache before it is read again.
  const int64_t run = run_vectors * vec, most_rows = tuned.tile_group_rows;
  const int64_t group = run % variant.block == 0 ? std::min(run / variant.block, most_rows) : most_rows;
  const Grid grid(ceil_div(vectors * vec, variant.block), tile_columns(variant, tiles.b_count, halo), group);
  int64_t src_extent = width;
  for (const RuledDim& dim : remap.dims()) src_extent += dim.src_span();
  const Realigned src(remap.src, src_extent, kVectorBytes);
  plan.add(variant, grid.programs(),
           RemapTileArguments{.dst = remap.dst,
                              .src = src.address,
                              .src_begin = src.begin,
                              .src_end = src.end,
                              .a_run = tiles.a[0].size,
                              .a_vectors = vectors,
                              .run_vectors = run_vectors,
                              .b_count = tiles.b_count,
                              .halo = halo,
                              .group = grid.group,
                              .columns = grid.columns,
                              .a_dims = tiles.a,
                              .rules = tiles.rules});
}

}  // namespace gemscopy::plan
