// The tile_ragged family: transposes of narrow elements, realigned in registers on both sides.
#include "plan/copy/tiling.h"

namespace gemscopy::plan {

bool add_tile_ragged(const Copy& copy, const Sides& sides, const CopyThresholds& tuned, Plan& plan) {
  const int vec = kVectorBytes / copy.dst_width;
  if (!has_contiguous_runs(copy, sides) || !copy.src_storage.is_aligned || sides.b_run < vec) return false;
  const int halo = dst_run_alignment(copy, sides) == kSectorBytes ? 0 : kSectorBytes / copy.dst_width;
  const auto tiling = cheapest_tiling(Family::kTileRagged, copy, [&](const Variant& variant) {
    Tiling tiles(variant, tuned, sides, halo, true, vec);
    tiles.overread = tuned.overread_vectors * vec;
    return tiles;
  });
  if (!tiling) return false;
  const Realigned src(copy, kVectorBytes);
  const int64_t run_vectors = ceil_div(sides.a_run, vec);
  const Grid grid = tiling->grid();
  plan.add(tiling->variant, grid.programs(),
           TileRaggedArguments{.dst = copy.dst,
                               .src = src.address,
                               .src_begin = src.begin,
                               .src_end = src.end,
                               .a_run = sides.a_run,
                               .a_vectors = run_vectors * sides.rest.count(),
                               .run_vectors = run_vectors,
                               .b_count = sides.b_run,
                               .halo = halo,
                               .group = grid.group,
                               .columns = grid.columns,
                               .a_dims = tiling->a,
                               .b_dims = tiling->b});
  return true;
}

}  // namespace gemscopy::plan
