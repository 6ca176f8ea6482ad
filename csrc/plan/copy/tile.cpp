// The tile family: transposes with aligned vectors on both sides.
#include "plan/copy/tiling.h"

namespace gemscopy::plan {

bool add_tile(const Copy& copy, const Sides& sides, const CopyThresholds& tuned, Plan& plan) {
  const int a_vec = kVectorBytes / copy.src_width, b_vec = kVectorBytes / copy.dst_width;
  if (!has_contiguous_runs(copy, sides) || sides.a_run % a_vec != 0 || sides.b_run % b_vec != 0 ||
      std::min(src_run_alignment(copy, sides), dst_run_alignment(copy, sides)) < kVectorBytes) {
    return false;
  }
  const auto tiling = cheapest_tiling(Family::kTile, copy, [&](const Variant& variant) {
    Tiling tiles(variant, tuned, sides, 0, false);
    tiles.store_cost = tuned.store_run_cost_bytes / copy.dst_width;
    if (variant.casts && variant.threads < tuned.fewest_casting_threads)
      tiles.extra_work = variant.block * variant.block_b;  // so it is taken only where no other variant exists
    return tiles;
  });
  if (!tiling) return false;
  const Grid grid = tiling->grid();
  plan.add(tiling->variant, grid.programs(),
           TileArguments{.dst = copy.dst,
                         .src = copy.src,
                         .casting = copy.casting,
                         .a_vectors = tiling->a.count() / a_vec,
                         .b_vectors = tiling->b.count() / b_vec,
                         .group = grid.group,
                         .columns = grid.columns,
                         .a_dims = {tiling->a, copy.dst_width, copy.src_width},
                         .b_dims = {tiling->b, copy.dst_width, copy.src_width}});
  return true;
}

}  // namespace gemscopy::plan
