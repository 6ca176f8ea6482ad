#include "plan/list_rules.h"

#include "plan/reads.h"
#include "plan/rules.h"

namespace gemscopy::plan {

bool may_interleave(int64_t bytes, int64_t row_bytes, size_t sources, const Thresholds& tuned) {
  return bytes >= tuned.interleaved_bytes && bytes >= tuned.fewest_interleaved_rows * row_bytes &&
         row_bytes <= sources * tuned.interleaved_run_bytes && sources <= most_interleaved_sources();
}

// Sources whose rows are whole sectors lose nothing in a batch, and a wide one that is transposed needs tiles.
bool is_better_interleaved(const Join& join, const Thresholds& tuned) {
  const auto splits_sectors = [&](const Join::Source& source) {
    return join.width < kVectorBytes || source.columns % 2 != 0;
  };
  const auto needs_tiles = [&](const Join::Source& source) {
    return source.column_stride > kSectorBytes && source.columns >= tuned.tile_run &&
           join.rows * source.columns >= tuned.lone_transpose;
  };
  return std::ranges::any_of(join.sources, splits_sectors) && std::ranges::none_of(join.sources, needs_tiles);
}

// The batch kernels move words in the destination's order. That is full speed for rows, and as good as `rows` for the
// rest.
bool add_if_better_alone(const Copy& copy, const Thresholds& tuned, Plan& plan) {
  const int64_t count = copy.dims.count();
  if (count < tuned.lone_transpose || (copy.has_contiguous_rows() && copy.dims[0].size > tuned.longest_cell))
    return false;
  if (count < tuned.lone_interleaved && lines_read(copy, kWarp) < tuned.many_lines) return false;
  add_best_copy(copy, tuned, plan);
  const Family family = plan.back().variant.family;
  const bool is_better = family == Family::kGather
                             ? count >= tuned.lone_gather
                             : family != Family::kRows && family != Family::kBatch && family != Family::kBatchCast;
  if (!is_better) plan.drop_back();
  return is_better;
}

bool is_host_bound(int64_t pieces, int64_t bytes, int64_t rows, const Thresholds& tuned) {
  return pieces >= tuned.many_pieces && bytes < pieces * tuned.host_bound_piece_bytes &&
         rows < tuned.host_bound_piece_rows;
}

}  // namespace gemscopy::plan
