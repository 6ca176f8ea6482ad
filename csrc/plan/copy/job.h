// The copy job: a strided view into another, perhaps with a cast. They share no byte, unless the copy is in place.
#pragma once

#include "plan/copy/thresholds.h"

namespace gemscopy::plan {

struct CopyJob {
  const Copy& copy;
  double slowness = 1;  // of the slower side's memory beside the GPU's own

  static constexpr char kName[] = "copy";
  using Thresholds = CopyThresholds;
  static std::span<const Choice<CopyJob>> choices();
  void add_best(const Thresholds& tuned, Plan& plan) const;
  void describe(std::ostream& text) const;
};

// Adds a copy that fits one launch only if its best family reads the source better than in the destination's order.
// The gather family does so only for so many elements.
bool add_if_transposing(const CopyJob& job, double least_gathered_elements, Plan& plan);

}  // namespace gemscopy::plan
