// The triangle job: copies one triangle of each matrix, and clears the other.
#pragma once

#include "layout/triangle.h"
#include "plan/job.h"
#include "plan/reason.h"

namespace gemscopy::plan {

#define GEMSCOPY_LIST(X)                                                                              \
  X(least_gapped_elements, kSize, 1 << 19) /* from here, aten clears narrow ones in place faster */   \
  /* When a transposed source is copied whole first, and the destination is then cleared in place. */ \
  X(least_transposed_elements, kSize, 1 << 21)                                                        \
  X(transposing_fetches_per_byte, kFixed, 1)     /* of an element */                                  \
  X(widest_element_cleared_in_chunks, kFixed, 4) /* in place, where a chunk on the diagonal must be read */
GEMSCOPY_THRESHOLDS(TriangleThresholds);
#undef GEMSCOPY_LIST

struct TriangleJob {
  const Triangle& triangle;

  Obstacle obstacle(const TriangleThresholds& tuned) const;

  static constexpr char kName[] = "triangle";
  using Thresholds = TriangleThresholds;
  static std::span<const Choice<TriangleJob>> choices();
  void add_best(const Thresholds& tuned, Plan& plan) const;
  void describe(std::ostream& text) const;
};

}  // namespace gemscopy::plan
