#include "plan/fill/job.h"

namespace gemscopy::plan {
namespace {

bool add_fill_ragged(const Copy& fill, const Pattern& pattern, const FillThresholds&, Plan& plan) {
  const Variant* variant = shallowest(variants_of(Family::kFillRagged, 1, 1), false, fill.dims.rank() - 1);
  if (variant == nullptr || !has_chunk_rows(fill)) return false;
  const RowChunks chunks(fill);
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

bool add_fill(const Copy& fill, const Pattern& pattern, const FillThresholds& tuned, Plan& plan) {
  const int64_t count = fill.dims.count();
  // Every width has a variant of the deepest rank that a launch can have.
  const Variant& variant = *shallowest(variants_of(Family::kFill, 1, fill.dst_width), false, fill.dims.rank());
  plan.add(variant, ceil_div(count, variant.block),
           FillArguments{.dst = fill.dst,
                         .pattern = pattern,
                         .count = count,
                         .lead = gap_lead(fill, variant.block, tuned),
                         .dims = fill.dims});
  return true;
}

bool add_best_fill(const Copy& fill, const Pattern& pattern, const FillThresholds& tuned, Plan& plan) {
  const bool realigning_pays =
      fill.dst_width <= tuned.widest_ragged_element && fill.dims[0].size * fill.dst_width >= tuned.ragged_row_bytes;
  return (realigning_pays && add_fill_ragged(fill, pattern, tuned, plan)) || add_fill(fill, pattern, tuned, plan);
}

template <auto kAdd>
bool in_parts(const FillJob& job, const FillThresholds& tuned, Plan& plan) {
  return for_each_part(job.fill, [&](const Copy& part) { return kAdd(part, job.pattern, tuned, plan); });
}

}  // namespace

std::span<const Choice<FillJob>> FillJob::choices() {
  static constexpr Choice<FillJob> kChoices[] = {{"words", in_parts<add_fill>}, {"ragged", in_parts<add_fill_ragged>}};
  return kChoices;
}

void FillJob::add_best(const Thresholds& tuned, Plan& plan) const { in_parts<add_best_fill>(*this, tuned, plan); }

void FillJob::describe(std::ostream& text) const { text << " in normal form: " << fill; }

}  // namespace gemscopy::plan
