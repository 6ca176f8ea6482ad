// The ordered sum job: adds rows to those of a table that indices name, in one of aten's orders (Note [Orders]).
#pragma once

#include "plan/common/sort.h"
#include "plan/reason.h"

namespace gemscopy::plan {

#define GEMSCOPY_LIST(X)                                                                                           \
  X(fewest_indices_by_position, kSize, 2048) /* for fewer, aten's one kernel is quicker than a sort */             \
  X(shortest_parted_row_bytes, kFixed, 128)  /* see Note [Elements apart] */                                       \
  X(least_parted_terms, kSms, 1 << 20)                                                                             \
  X(least_integer_terms, kSms,                                                                                     \
    1 << 23) /* from here, aten is faster for long rows of integers, which we add one by one */                    \
  X(long_integer_row, kFixed, 256)                                                                                 \
  /* The longest segments of the first three lists. See Note [Segments]. */                                        \
  X(short_segment, kFixed, 32)                                                                                     \
  X(busy_threads, kSms, 270000) /* a segment is short too if it has less than a thread's share of all the terms */ \
  X(medium_segment, kFixed, 160)                                                                                   \
  X(long_segment, kFixed, 1280)                                                                                    \
  X(long_programs, kSms, 1056)
GEMSCOPY_THRESHOLDS(OrderedSumThresholds, SortThresholds);
#undef GEMSCOPY_LIST

struct OrderedSumJob {
  const OrderedSum& sum;

  Obstacle obstacle(const OrderedSumThresholds& tuned) const;

  static constexpr char kName[] = "ordered_sum";
  using Thresholds = OrderedSumThresholds;
  static std::span<const Choice<OrderedSumJob>> choices();
  void add_best(const Thresholds& tuned, Plan& plan) const;
  void describe(std::ostream& text) const;
};

}  // namespace gemscopy::plan
