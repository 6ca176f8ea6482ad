// The families that realign rows in registers: ragged and joined.
#include "plan/copy/families.h"

namespace gemscopy::plan {
namespace {

constexpr int kLoadBytes = 4;

const Variant* realigning_variant(Family family, const Copy& copy) {
  const bool possible = copy.is_raw() && has_chunk_rows(copy) && copy.src_storage.is_aligned;
  return possible ? shallowest(variants_of(family, 1, 1), false, copy.dims.rank() - 1) : nullptr;
}

}  // namespace

bool add_ragged(const Copy& copy, const CopyThresholds& tuned, Plan& plan) {
  const Variant* variant = realigning_variant(Family::kRagged, copy);
  if (variant == nullptr) return false;
  const Realigned src(copy, kLoadBytes);
  RowChunks chunks(copy);
  order_for_locality(chunks.rows, chunks.row_bytes, tuned);
  plan.add(*variant, ceil_div(chunks.count, variant->block),
           RaggedArguments{.dst = copy.dst,
                           .src = src.address,
                           .src_begin = src.begin,
                           .src_end = src.end,
                           .count = chunks.count,
                           .row_bytes = chunks.row_bytes,
                           .chunks = chunks.per_row,
                           .gaps = chunks.has_gaps,
                           .waits = chunks.row_bytes >= tuned.shortest_waiting_row_bytes,
                           .dims = chunks.rows});
  return true;
}

bool add_joined(const Copy& copy, const CopyThresholds&, Plan& plan) {
  const Variant* variant = realigning_variant(Family::kJoined, copy);
  if (variant == nullptr || contiguous_rank(copy) != copy.dims.rank()) return false;
  const Realigned src(copy, kLoadBytes);
  const int64_t bytes = copy.dst_extent(), chunks = ceil_div(copy.dst % kSectorBytes + bytes, kVectorBytes);
  plan.add(*variant, ceil_div(chunks, variant->block),
           JoinedArguments{.dst = copy.dst,
                           .src = src.address,
                           .src_begin = src.begin,
                           .src_end = src.end,
                           .dst_bytes = bytes,
                           .row_length = copy.dims[0].size * copy.dst_width,
                           .dims = copy.dims.from(1)});
  return true;
}

}  // namespace gemscopy::plan
