// The run-length job: adds up a vector of counts, and writes each word or index that often. See Note [Merged order].
#pragma once

#include "plan/job.h"

namespace gemscopy::plan {

#define GEMSCOPY_LIST(X)                                                           \
  X(fewest_group_counts, kFixed, 2048) /* each program of the sum takes a group */ \
  X(least_unwaited_steps, kSms,                                                    \
    1 << 23) /* with fewer and a given total, aten's kernels end a few microseconds sooner */
GEMSCOPY_THRESHOLDS(RunLengthThresholds);
#undef GEMSCOPY_LIST

struct RunLengthJob {
  uint64_t counts;
  int width;  // of a count
  int64_t length, count_step;
  uint64_t ends;  // scratch memory, with 8 bytes for each count
  // It sums if this is set. The host's memory there gets each group's total, unless it is 0.
  std::optional<uint64_t> host_totals{};
  // Then it writes so many results, if this is set.
  std::optional<int64_t> total{};
  uint64_t dst = 0;
  int dst_width = width;
  uint64_t src = 0;  // has a word for each count. Without it, the results are the counts' indices
  int64_t src_step = 0;

  int64_t groups(const RunLengthThresholds& tuned) const;

  static constexpr char kName[] = "run_length";
  using Thresholds = RunLengthThresholds;
  static std::span<const Choice<RunLengthJob>> choices();
  void add_best(const Thresholds& tuned, Plan& plan) const;
  void describe(std::ostream& text) const;
};

}  // namespace gemscopy::plan
