// The overlap job: a copy whose views share bytes, which goes through a temporary.
#pragma once

#include "plan/job.h"

namespace gemscopy::plan {

#define GEMSCOPY_LIST(X) \
  X(shift_bytes, kSize, 1 << 24) /* the temporary of a shift, small enough to stay in the cache */
GEMSCOPY_THRESHOLDS(OverlapThresholds);
#undef GEMSCOPY_LIST

struct OverlapJob {
  // The temporary holds the source's distinct elements. Its address in these two copies is 0.
  int64_t temporary_bytes;
  Copy to_temporary, from_temporary;
  // The whole copy with its elements unwidened, if it is a shift. That can go block by block, in little memory.
  std::optional<Copy> shift;

  static constexpr char kName[] = "overlap";
  using Thresholds = OverlapThresholds;
  static std::span<const Choice<OverlapJob>> choices();
  void add_best(const Thresholds& tuned, Plan& plan) const;
  void describe(std::ostream& text) const;
};

}  // namespace gemscopy::plan
