#include "plan/cut.h"
#include "plan/families.h"
#include "plan/planner.h"

namespace gemscopy::plan {
namespace {

using Pattern = std::array<uint32_t, 4>;

bool launch_ragged_fill(const Copy& fill, const Pattern& pattern, Sink& sink) {
  const int64_t row_bytes = fill.dims[0].size * fill.dst_width;
  if (fill.dst_width == kVectorBytes || !fill.has_contiguous_rows() || row_bytes < kVectorBytes) return false;
  const Variant* variant = shallowest(variants_of(Family::kFillRagged, 1, 1), false, fill.dims.rank() - 1);
  if (variant != nullptr) launch_row_chunks(fill, *variant, Arguments().address(fill.dst).append(pattern), sink);
  return variant != nullptr;
}

void launch_word_fill(const Copy& fill, const Pattern& pattern, Sink& sink) {
  const int64_t count = fill.dims.count();
  // Every width has a variant of the deepest rank that a launch can have.
  const Variant& variant = *shallowest(variants_of(Family::kFill, 1, fill.dst_width), false, fill.dims.rank());
  Arguments()
      .address(fill.dst)
      .append(pattern)
      .word(count)
      .walk(fill.dims, variant.rank)
      .launch(variant, ceil_div(count, variant.block), sink);
}

}  // namespace

void plan_fill(const View& dst, const ElementBytes& element, Sink& sink) {
  ElementBytes repeated;
  for (size_t i = 0; i < repeated.size(); ++i) repeated[i] = element[i & (dst.width - 1)];
  const auto pattern = std::bit_cast<Pattern>(repeated);
  // A fill has the layout of a copy onto itself.
  for_each_piece(normalize(dst, dst, {}), [&](const Copy& fill) {
    if (!launch_ragged_fill(fill, pattern, sink)) launch_word_fill(fill, pattern, sink);
  });
}

}  // namespace gemscopy::plan
