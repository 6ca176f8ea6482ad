// A remap fills a dense result from a source, by a rule for each dimension. This is its normal form.
#pragma once

#include "layout/layout.h"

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
  int width;
  int rank = 0;
  RuledDim all_dims[kMostDims];

  // At least one, innermost first.
  std::span<const RuledDim> dims() const { return {all_dims, all_dims + rank}; }
  const RuledDim& outermost() const { return all_dims[rank - 1]; }
  int64_t count() const;
  // The result's bytes for each step along the outermost dimension, and the fewest steps that fill whole sectors.
  int64_t step_bytes() const { return count() / outermost().size * width; }
  int64_t aligned_steps() const;
};

// `dst` is dense, starts on a sector, and has the rank of `src`, which is at most kMostDims.
Remap normalize_remap(const View& dst, const View& src, std::span<const Rule> rules);

// How many steps along the outermost dimension one launch can take, or 0 if the remap cannot be cut to fit.
int64_t steps_per_launch(const Remap& remap);
// The part of a remap that has these steps.
Remap part_of(Remap remap, int64_t first_step, int64_t steps);

}  // namespace gemscopy::layout
