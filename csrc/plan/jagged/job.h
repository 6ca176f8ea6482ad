// The jagged job: pads sequences of rows that follow each other to one length, or the reverse.
#pragma once

#include "plan/job.h"

namespace gemscopy::plan {

#define GEMSCOPY_LIST(X)           \
  X(widest_word_bytes, kFixed, 16) \
  X(team_bytes, kFixed, 64) /* of a row, that neighbouring threads take at once */
GEMSCOPY_THRESHOLDS(JaggedThresholds);
#undef GEMSCOPY_LIST

// The source's rows span less than kLaunchLimit bytes. The result is new, and has fewer than kLaunchLimit elements, by
// more than a block. Steps count bytes.
struct JaggedJob {
  bool is_padding;
  uint64_t dst, src;
  int width;
  int64_t sequences, length, rows, columns;      // `length` is a padded sequence's, and `rows` counts the jagged ones
  int64_t sequence_step, row_step, column_step;  // the source's
  uint64_t offsets;
  int64_t offset_step;
  Pattern padding;
  bool extends_last;  // jagged rows past the last offset belong to the last sequence, and otherwise to none

  int64_t result_size() const { return (is_padding ? sequences * length : rows) * columns; }

  static constexpr char kName[] = "jagged";
  using Thresholds = JaggedThresholds;
  static std::span<const Choice<JaggedJob>> choices();
  void add_best(const Thresholds& tuned, Plan& plan) const;
  void describe(std::ostream& text) const;
};

}  // namespace gemscopy::plan
