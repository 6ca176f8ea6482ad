// A remap fills a dense result from a source, by a rule for each dimension. This is its normal form.
#pragma once

#include "layout/steps.h"

namespace gemscopy::layout {

// From a coordinate of the result to one of the source. By default they are equal.
struct Rule {
  // What lies beyond the source's ends. Reflecting and wrapping happen once.
  enum Edge { kReplicate, kReflect, kWrap, kConstant };

  int64_t shift = 0;  // the result's coordinate of the source's first element
  Edge edge = kReplicate;
  float scale = 0;          // unless 0, c first becomes floor(c * scale)...
  bool is_centred = false;  // ...or floor((c + 0.5) * scale)
  bool is_flipped = false;  // the source runs backwards
  int64_t step = 1;         // between the source's elements. What lies between them counts as beyond a constant edge

  // Beyond the ends of a source of size n, a coordinate c becomes c * slope() plus below(n) or above(n).
  int slope() const { return edge == kReflect ? -1 : edge == kWrap; }
  int64_t below(int64_t n) const { return edge == kWrap ? n : 0; }
  int64_t above(int64_t n) const { return edge == kReflect ? 2 * n - 2 : edge == kWrap ? -n : n - 1; }
};

struct RuledDim {
  int64_t size, src_size;
  int64_t src;  // the source's stride in bytes, which may be negative
  Rule rule;
  bool is_linear;  // coordinates are their own, and `rule` has no more to say

  int64_t src_span() const { return (src_size - 1) * (src < 0 ? -src : src); }
};

struct Remap {
  static constexpr int kMostDims = 25;

  uint64_t dst, src;
  uint64_t backdrop = 0;  // if not 0, a buffer like the result, which shows beyond constant edges
  int width;
  int rank = 0;
  RuledDim all_dims[kMostDims];

  // At least one, innermost first. None has size 1, unless it is alone.
  std::span<const RuledDim> dims() const { return {all_dims, all_dims + rank}; }
  const RuledDim& outermost() const { return all_dims[rank - 1]; }
  int64_t count() const;
  // One with a scale counts double.
  int rule_count() const;
  // The result's elements over the source's distinct ones.
  double growth() const;

  Steps steps() const { return {outermost().size, count() / outermost().size * width}; }
  // 0 if the remap cannot be cut to fit.
  int64_t steps_per_launch() const;
  Remap part(int64_t first_step, int64_t count) const;
};

// `dst` is dense, starts on a sector, and has the rank of `src`, which is at most kMostDims.
Remap normalize_remap(const View& dst, const View& src, std::span<const Rule> rules);

}  // namespace gemscopy::layout
