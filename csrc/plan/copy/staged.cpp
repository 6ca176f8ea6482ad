// The families that transpose element by element through shared memory: staged and staged_cells.
#include "plan/copy/tiling.h"

namespace gemscopy::plan {

bool add_staged(const Copy& copy, const Sides& sides, const CopyThresholds& tuned, Plan& plan) {
  const int sector = kSectorBytes / copy.dst_width;
  const bool is_unaligned = sides.b[0].dst == copy.dst_width && dst_run_alignment(copy, sides) < kSectorBytes;
  const auto tiling = cheapest_tiling(Family::kStaged, copy, [&](const Variant& variant) {
    const bool has_room = variant.block_b > sector && sides.a.rank() + sides.rest.rank() <= variant.rank;
    const bool has_halo = is_unaligned && has_room && variant.block_b >= tuned.halo_tile_sectors * sector &&
                          sides.b_run > variant.block_b;
    return Tiling(variant, tuned, sides, has_halo ? sector : 0, has_halo);
  });
  if (!tiling) return false;
  const Grid grid = tiling->grid();
  plan.add(tiling->variant, grid.programs(),
           StagedArguments{.dst = copy.dst,
                           .src = copy.src,
                           .casting = copy.casting,
                           .a_count = tiling->a.count(),
                           .b_count = tiling->b.count(),
                           .halo = tiling->halo,
                           .group = grid.group,
                           .columns = grid.columns,
                           .a_dims = tiling->a,
                           .b_dims = tiling->b});
  return true;
}

bool add_staged_cells(const Copy& copy, const Sides& outer, const CopyThresholds& tuned, Plan& plan) {
  const Dim& cell = copy.dims[0];
  const auto variants = variants_of(Family::kStagedCells, copy.src_width, copy.dst_width);
  if (std::ranges::any_of(variants, [&](const Variant& variant) { return variant.block < cell.size; })) return false;
  Sides sides = outer;
  sides.a.push_front(cell);
  sides.a_run *= cell.size;
  const auto a_step = [&](const Variant& variant) { return variant.block / cell.size * cell.size; };
  const auto tiling = cheapest_tiling(Family::kStagedCells, copy, [&](const Variant& variant) {
    Tiling tiles(variant, tuned, sides, 0, false);
    tiles.rows = ceil_div(tiles.a.count(), a_step(variant));
    return tiles;
  });
  if (!tiling) return false;
  // Cells end inside sectors, so neighbours along the destination run together.
  const Grid grid(tiling->rows, tiling->columns, 1);
  plan.add(tiling->variant, grid.programs(),
           StagedCellsArguments{.dst = copy.dst,
                                .src = copy.src,
                                .casting = copy.casting,
                                .a_count = tiling->a.count(),
                                .b_count = tiling->b.count(),
                                .a_step = a_step(tiling->variant),
                                .cell = cell.size,
                                .group = grid.group,
                                .columns = grid.columns,
                                .a_dims = tiling->a,
                                .b_dims = tiling->b});
  return true;
}

}  // namespace gemscopy::plan
