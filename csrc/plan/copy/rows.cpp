// The rows family: each thread moves a vector, or an element, in the destination's order.
#include "plan/copy/families.h"

namespace gemscopy::plan {
namespace {

// Raw variants see a word as a vector of bytes.
std::span<const Variant> rows_variants(const Copy& copy) {
  return copy.is_raw() ? variants_of(Family::kRows, 1, 1) : variants_of(Family::kRows, copy.src_width, copy.dst_width);
}

bool add_rows(const Copy& copy, Dims dims, int vec, int64_t tail, const CopyThresholds& tuned, Plan& plan) {
  const int64_t count = dims.count();
  const auto cost = [&](const Variant& variant) -> int64_t {
    if (variant.vec != vec || (tail != 0 && variant.rank > 1)) return kUnfit;
    return count < tuned.large_block_accesses ? variant.block : -variant.block;
  };
  const Variant* variant = cheapest(rows_variants(copy), !copy.is_raw(), dims.rank(), cost);
  if (variant == nullptr) return false;
  const bool has_lead = variant->block > variant->threads && vec * variant->dst_width == copy.dst_width;
  order_for_locality(dims, vec * variant->dst_width, tuned);
  plan.add(*variant, ceil_div(count + (tail != 0), variant->block),
           RowsArguments{.dst = copy.dst,
                         .src = copy.src,
                         .casting = copy.casting,
                         .count = count,
                         .tail = tail,
                         .lead = has_lead ? gap_lead(copy, variant->block, tuned) : 0,
                         .dims = dims});
  return true;
}

}  // namespace

bool add_vector_rows(const Copy& copy, const CopyThresholds& tuned, Plan& plan) {
  if (copy.dst_width == kVectorBytes) return add_rows(copy, copy.dims, kVectorBytes, 0, tuned, plan);
  if (!copy.has_contiguous_rows()) return false;
  const int vec = kVectorBytes / std::max(copy.dst_width, copy.src_width);
  const int64_t tail = copy.dims[0].size % vec;
  if (tail != 0 && copy.dims.rank() > 1) return false;
  if (copy.dst_alignment() < vec * copy.dst_width || copy.src_alignment() < vec * copy.src_width) return false;
  Dims dims = copy.dims;
  dims[0] = {copy.dims[0].size / vec, vec * copy.dst_width, vec * copy.src_width};
  const int unit = copy.is_raw() ? copy.dst_width : 1;
  return add_rows(copy, dims, vec * unit, tail * unit, tuned, plan);
}

bool add_element_rows(const Copy& copy, const CopyThresholds& tuned, Plan& plan) {
  return add_rows(copy, copy.dims, copy.is_raw() ? copy.dst_width : 1, 0, tuned, plan);
}

}  // namespace gemscopy::plan
