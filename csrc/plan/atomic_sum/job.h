// The atomic sum job: adds a source to a table where one index tensor says, in any order.
#pragma once

#include "plan/common/sort.h"
#include "plan/reason.h"

namespace gemscopy::plan {

#define GEMSCOPY_LIST(X)                                                                                              \
  X(widest_atomic_bytes, kFixed, 16)                                                                                  \
  X(least_terms_by_column, kSms, 1 << 19)   /* from here, aten is faster for a few indices of rows without vectors */ \
  X(shortest_parted_row_bytes, kFixed, 128) /* see Note [Elements apart] */                                           \
  X(least_parted_terms, kSms, 1 << 20)                                                                                \
  /* When the indices are sorted first, so that a row's terms meet in a thread and not in memory. */                  \
  X(least_sorted_bytes, kCache, 40 << 20)         /* of the terms, with no fewer of them than the table has... */     \
  X(least_sparse_sorted_bytes, kCache, 160 << 20) /* ...and with fewer, which meet only if they are skewed */         \
  X(least_crowded_sorted_terms, kSize, 1 << 21)   /* of integers, whose atomics have no vectors */                    \
  X(shortest_sorted_row_bytes, kFixed, 128)                                                                           \
  X(sorted_threads, kSms, 400000) /* beyond so many, each takes more terms */                                         \
  /* When rows are summed in shared memory. */                                                                        \
  X(least_staged_terms, kSize, 1 << 22)                                                                               \
  X(least_crowded_terms, kSize, 1 << 15) /* fewer will do for a small table whose elements get many */                \
  X(largest_crowded_table, kFixed, 2048)                                                                              \
  X(crowded_terms_per_element, kFixed, 16)                                                                            \
  X(shortest_staged_row, kFixed, 192)                                                                                 \
  X(fewest_staged_indices, kFixed, 32)                                                                                \
  X(staged_elements_per_index, kFixed, 4) /* a row with fewer indices is mostly cleared and added in vain */          \
  X(staged_programs, kSms, 800)                                                                                       \
  X(longest_staged_step_bytes, kFixed, 16) /* terms that lie further apart are transposed first */
GEMSCOPY_THRESHOLDS(AtomicSumThresholds, SortThresholds);
#undef GEMSCOPY_LIST

struct AtomicSumJob {
  const Indexed& indexed;  // a write by elements, ordered and merged
  Element element;
  std::optional<Pattern> alpha;
  std::array<int64_t, 2> span;  // see Note [Narrow atomics]
  int64_t most_scratch_bytes;

  Obstacle obstacle(const AtomicSumThresholds& tuned) const;

  static constexpr char kName[] = "atomic_sum";
  using Thresholds = AtomicSumThresholds;
  static std::span<const Choice<AtomicSumJob>> choices();
  void add_best(const Thresholds& tuned, Plan& plan) const;
  void describe(std::ostream& text) const;
};

}  // namespace gemscopy::plan
