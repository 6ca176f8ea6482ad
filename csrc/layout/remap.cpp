#include "layout/remap.h"

#include <numeric>

namespace gemscopy::layout {
namespace {

// As the kernel finds it. A constant edge is never reached from here.
int64_t first_coordinate(const RuledDim& dim) {
  const Rule& rule = dim.rule;
  const int64_t c = static_cast<int64_t>((rule.is_centred ? 0.5f : 0.0f) * rule.scale) - rule.shift, n = dim.src_size;
  return c >= 0 && c < n ? c : c * rule.slope() + (c < 0 ? rule.below(n) : rule.above(n));
}

// Moves what it can of a rule into the source's address and stride.
RuledDim simplified(RuledDim dim, uint64_t& src) {
  if (dim.rule.is_flipped) {
    src += dim.src_span();
    dim.src = -dim.src;
  }
  const bool stays_inside =
      dim.rule.scale == 0 && dim.rule.step == 1 && dim.rule.shift <= 0 && dim.size - dim.rule.shift <= dim.src_size;
  if (stays_inside || dim.size == 1) {
    src += first_coordinate(dim) * dim.src;
  } else if (dim.rule.edge != Rule::kConstant && (dim.src_size == 1 || dim.src == 0)) {
    dim.src = 0;
  } else {
    return dim;
  }
  return {dim.size, dim.size, dim.src, {}, true};
}

// Whether the rule also holds for parts of an element, or for groups of them, once its numbers are multiplied.
bool moves_runs(const RuledDim& dim) {
  const Rule& rule = dim.rule;
  return dim.is_linear ||
         (rule.scale == 0 && rule.step == 1 && (rule.edge == Rule::kWrap || rule.edge == Rule::kConstant));
}

void append(Remap& remap, RuledDim dim) {
  if (dim.is_linear && dim.size == 1) return;
  if (remap.rank > 0 && moves_runs(dim)) {
    const RuledDim& inner = remap.outermost();
    if (inner.is_linear && continues(inner.size, inner.src, dim.src)) {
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
  uint64_t bytes = remap.src | (row.size | row.src_size | row.rule.shift) * remap.width;
  for (const RuledDim& dim : remap.dims().subspan(1)) bytes |= dim.src;
  const int word = widest_word(bytes);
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

int Remap::rule_count() const {
  int count = 0;
  for (const RuledDim& dim : dims()) count += !dim.is_linear + (dim.rule.scale != 0);
  return count;
}

double Remap::growth() const {
  double growth = 1;
  for (const RuledDim& dim : dims()) growth *= static_cast<double>(dim.size) / (dim.src == 0 ? 1 : dim.src_size);
  return growth;
}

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

int64_t Remap::steps_per_launch() const {
  const RuledDim& outer = outermost();
  const auto is_too_long = [](const RuledDim& dim) { return !dim.is_linear && dim.src_size > kLaunchLimit; };
  if (std::ranges::any_of(dims(), is_too_long)) return 0;  // a broadcast's span does not show it
  int64_t src_room = kLaunchLimit - width;
  for (const RuledDim& dim : dims().first(rank - 1)) src_room -= dim.src_span();
  if (count() * width <= kLaunchLimit && outer.src_span() <= src_room) return outer.size;
  if (!outer.is_linear || src_room < 0) return 0;
  return steps().per_launch(outer.src == 0 ? outer.size : src_room / std::abs(outer.src) + 1);
}

Remap Remap::part(int64_t first_step, int64_t count) const {
  Remap part = *this;
  RuledDim& outer = part.all_dims[rank - 1];
  part.dst += first_step * steps().bytes;
  if (backdrop != 0) part.backdrop += first_step * steps().bytes;
  part.src += first_step * outer.src;
  outer.size = outer.src_size = count;
  return part;
}

}  // namespace gemscopy::layout
