// The fill job: one value into a strided view.
#pragma once

#include "plan/common/geometry.h"

namespace gemscopy::plan {

#define GEMSCOPY_LIST(X)                                                                  \
  X(ragged_row_bytes, kFixed, 128) /* a shorter unaligned row is mostly partial stores */ \
  X(widest_ragged_element, kFixed, 4)                                                     \
  X(memset_bytes, kFixed, 64 << 10) /* below this, a memset starts sooner than a kernel */
GEMSCOPY_THRESHOLDS(FillThresholds, GapLeadThresholds);
#undef GEMSCOPY_LIST

struct FillJob {
  const Copy& fill;  // the layout of a copy of the view onto itself
  Pattern pattern;

  static constexpr char kName[] = "fill";
  using Thresholds = FillThresholds;
  static std::span<const Choice<FillJob>> choices();
  void add_best(const Thresholds& tuned, Plan& plan) const;
  void describe(std::ostream& text) const;
};

}  // namespace gemscopy::plan
