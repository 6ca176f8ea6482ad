// Sorts a sum's indices. See Note [Pairs].
#pragma once

#include "plan/job.h"

namespace gemscopy::plan {

#define GEMSCOPY_LIST(X)                                                                           \
  X(most_compared_indices, kSms, 4096)    /* up to here, comparing all with all is the quickest */ \
  X(most_unscanned_indices, kSize, 32768) /* up to here, each program sums the others' counts itself */
GEMSCOPY_THRESHOLDS(SortThresholds);
#undef GEMSCOPY_LIST

class Sort {
 public:
  static bool is_possible(const Positions& positions);

  Sort(const Positions& positions, const SortThresholds& tuned);
  // No more than 20 for each index.
  int64_t scratch_bytes() const;
  // Returns the address of the pairs, within the scratch memory. Unless `counters` is 0, it also zeroes kLists of them.
  uint64_t add_to(Plan& plan, uint64_t scratch, uint64_t counters = 0) const;

 private:
  int64_t counts_bytes() const;

  const Positions& positions_;
  const int64_t count_;
  int passes_ = 0, digit_bits_ = 0;
  bool is_scanned_;
};

}  // namespace gemscopy::plan
