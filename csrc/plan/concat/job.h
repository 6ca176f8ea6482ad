// The concat job: sources that lie side by side in one destination.
#pragma once

#include "layout/concat.h"
#include "plan/common/repeats.h"
#include "plan/list/job.h"

namespace gemscopy::plan {

#define GEMSCOPY_LIST(X)                                                                   \
  X(interleaved_bytes, kSize, 1 << 19)    /* a smaller result goes to the list job */      \
  X(interleaved_run_bytes, kFixed, 16384) /* sources with longer rows split few sectors */ \
  X(fewest_interleaved_rows, kFixed, 8)                                                    \
  X(tiled_source_columns, kFixed, 64)      /* a transposed source of so many columns... */ \
  X(tiled_source_elements, kSize, 1 << 20) /* ...and elements needs tiles */
GEMSCOPY_THRESHOLDS(ConcatThresholds, RepeatThresholds, RoundThresholds);
#undef GEMSCOPY_LIST

struct ConcatJob {
  int64_t bytes, row_bytes;  // the destination's
  size_t source_count;
  // The layout for the interleave family, if there is one. Small jobs are spared making it.
  std::function<std::optional<Concat>()> as_rows;
  const ListJob* as_list = nullptr;  // without it, there must be such a layout

  static constexpr char kName[] = "concat";
  using Thresholds = ConcatThresholds;
  static std::span<const Choice<ConcatJob>> choices();
  void add_best(const Thresholds& tuned, Plan& plan) const;
  void describe(std::ostream& text) const;
};

size_t most_interleaved_sources();

}  // namespace gemscopy::plan
