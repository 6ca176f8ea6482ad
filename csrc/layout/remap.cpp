#include "layout/remap.h"

#include <bit>
#include <numeric>

#include "layout/cut.h"

namespace gemscopy::layout {
namespace {

// Moves what it can of a rule into the source's address and stride.
RuledDim simplified(RuledDim dim, uint64_t& src) {
  if (dim.rule.is_flipped) {
    src += dim.src_span();
    dim.src = -dim.src;
  }
  const bool stays_inside = dim.rule.scale == 0 && dim.rule.shift <= 0 && dim.size - dim.rule.shift <= dim.src_size;
  if (stays_inside) {
    src -= dim.rule.shift * dim.src;
  } else if (dim.rule.edge != Rule::kConstant && (dim.src_size == 1 || dim.src == 0)) {
    dim.src = 0;
  } else {
    return dim;
  }
  return {dim.size, dim.size, dim.src, {}, true};
}

// Whether the rule also holds for parts of an element, or for groups of them, once its numbers are multiplied.
bool moves_runs(const RuledDim& dim) {
  return dim.is_linear || (dim.rule.scale == 0 && (dim.rule.edge == Rule::kWrap || dim.rule.edge == Rule::kConstant));
}

void append(Remap& remap, RuledDim dim) {
  if (dim.is_linear && dim.size == 1) return;
  if (remap.rank > 0 && moves_runs(dim)) {
    const RuledDim& inner = remap.outermost();
    if (inner.is_linear && inner.size * inner.src == dim.src) {
      dim.size *= inner.size;
      dim.src_size *= inner.size;
      dim.rule.shift *= inner.size;
      dim.src = inner.src;
      --remap.rank;
    }
  }
  remap.all_dims[remap.rank++] = dim;
}

void widen(Remap& remap) {
  RuledDim& row = remap.all_dims[0];
  if (row.src != remap.width || !moves_runs(row)) return;
  uint64_t bytes = remap.src | (row.size | row.src_size | row.rule.shift) * remap.width | kVectorBytes;
  for (const RuledDim& dim : remap.dims().subspan(1)) bytes |= dim.src;
  const int word = 1 << std::countr_zero(bytes);
  for (int64_t* number : {&row.size, &row.src_size, &row.rule.shift}) *number /= word / remap.width;
  row.src = remap.width = word;
  if (row.is_linear && row.size == 1 && remap.rank > 1) {
    std::shift_left(remap.all_dims, remap.all_dims + remap.rank--, 1);
  }
}

}  // namespace

int64_t Remap::count() const {
  int64_t count = 1;
  for (const RuledDim& dim : dims()) count *= dim.size;
  return count;
}

int64_t Remap::aligned_steps() const { return kSectorBytes / std::gcd(step_bytes(), kSectorBytes); }

Remap normalize_remap(const View& dst, const View& src, std::span<const Rule> rules) {
  Remap remap;  // not in braces, which would clear all of its unused dimensions
  remap.dst = dst.address;
  remap.src = src.address;
  remap.width = dst.width;
  int all[Remap::kMostDims];
  const std::span order(all, rules.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int d) { return dst.strides[d]; });
  for (const int d : order) {
    const int64_t stride = src.sizes[d] == 1 ? 0 : src.strides[d] * src.width;
    append(remap, simplified({dst.sizes[d], src.sizes[d], stride, rules[d], false}, remap.src));
  }
  if (remap.rank == 0) remap.all_dims[remap.rank++] = {1, 1, 0, {}, true};
  widen(remap);
  return remap;
}

int64_t steps_per_launch(const Remap& remap) {
  const RuledDim& outer = remap.outermost();
  const auto is_too_long = [](const RuledDim& dim) { return !dim.is_linear && dim.src_size > kLaunchLimit; };
  if (std::ranges::any_of(remap.dims(), is_too_long)) return 0;  // a broadcast's span does not show it
  int64_t src_room = kLaunchLimit - remap.width;
  for (const RuledDim& dim : remap.dims().first(remap.rank - 1)) src_room -= dim.src_span();
  const int64_t dst_steps = kLaunchLimit / remap.step_bytes();
  if (outer.size <= dst_steps && outer.src_span() <= src_room) return outer.size;
  if (!outer.is_linear || src_room < 0) return 0;
  const int64_t steps = std::min(dst_steps, outer.src == 0 ? dst_steps : src_room / std::abs(outer.src) + 1);
  return steps - steps % remap.aligned_steps();
}

Remap part_of(Remap remap, int64_t first_step, int64_t steps) {
  RuledDim& outer = remap.all_dims[remap.rank - 1];
  remap.dst += first_step * remap.step_bytes();
  remap.src += first_step * outer.src;
  outer.size = outer.src_size = steps;
  return remap;
}

}  // namespace gemscopy::layout
