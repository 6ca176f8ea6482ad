// The families that fill: by words, and by unaligned rows.
#include "plan/families/geometry.h"

namespace gemscopy::plan {

bool add_fill_ragged(const Copy& fill, const Pattern& pattern, const Thresholds& tuned, Plan& plan) {
  const Variant* variant = shallowest(variants_of(Family::kFillRagged, 1, 1), false, fill.dims.rank() - 1);
  if (variant == nullptr || !has_chunk_rows(fill)) return false;
  const RowChunks chunks(fill, tuned);
  plan.add(*variant, ceil_div(chunks.count, variant->block),
           FillRaggedArguments{.dst = fill.dst,
                               .pattern = pattern,
                               .count = chunks.count,
                               .row_bytes = chunks.row_bytes,
                               .chunks = chunks.per_row,
                               .gaps = chunks.has_gaps,
                               .dims = chunks.rows});
  return true;
}

void add_fill(const Copy& fill, const Pattern& pattern, const Thresholds& tuned, Plan& plan) {
  const int64_t count = fill.dims.count();
  // Every width has a variant of the deepest rank that a launch can have.
  const Variant& variant = *shallowest(variants_of(Family::kFill, 1, fill.dst_width), false, fill.dims.rank());
  plan.add(variant, ceil_div(count, variant.block),
           FillArguments{.dst = fill.dst,
                         .pattern = pattern,
                         .count = count,
                         .lead = gap_lead(fill, variant.block, tuned),
                         .dims = fill.dims});
}

}  // namespace gemscopy::plan
