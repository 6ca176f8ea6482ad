// The tile family: transposes with aligned vectors on both sides.
#include "plan/families/tiling.h"

namespace gemscopy::plan {

bool add_tile(const Copy& copy, const Sides& sides, const Thresholds& tuned, Plan& plan) {
  const int width = copy.dst_width, vec = kVectorBytes / width;
  if (!has_contiguous_runs(copy, sides) || sides.a_run % vec != 0 || sides.b_run % vec != 0 ||
      std::min(src_run_alignment(copy, sides), dst_run_alignment(copy, sides)) < kVectorBytes) {
    return false;
  }
  const auto tiling = cheapest_tiling(Family::kTile, copy,
                                      [&](const Variant& variant) { return Tiling(variant, tuned, sides, 0, false); });
  if (!tiling) return false;
  const Grid grid = tiling->grid();
  plan.add(tiling->variant, grid.programs(),
           TileArguments{.dst = copy.dst,
                         .src = copy.src,
                         .a_vectors = tiling->a.count() / vec,
                         .b_vectors = tiling->b.count() / vec,
                         .group = grid.group,
                         .columns = grid.columns,
                         .a_dims = {tiling->a, width},
                         .b_dims = {tiling->b, width}});
  return true;
}

}  // namespace gemscopy::plan
