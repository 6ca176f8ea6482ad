// The atomic sum job: adds a source to a table where one index tensor says, in any order.
#pragma once

#include "plan/common/sort.h"
#include "plan/reason.h"

namespace gemscopy::plan {

#define GEMSCOPY_LIST(X)                                                                                          \
  X(widest_atomic_bytes, kFixed, 16)                                                                              \
  X(crowded_terms_per_element, kFixed, 8)                                                                         \
  X(crowded_threads, kSms, 200000)          /* beyond so many, each takes more terms if they must meet */         \
  X(shortest_parted_row_bytes, kFixed, 128) /* see Note [Elements apart] */                                       \
  X(least_parted_terms, kSms, 1 << 20)                                                                            \
  /* When a warp takes the terms of one row of the table, whose elements are neighbours there. */                 \
  X(longest_dense_step, kFixed, 4)          /* from one term to the next... */                                    \
  X(longest_short_row_bytes, kFixed, 1024)  /* ...or any step, if the row has few cache lines... */               \
  X(uncached_table_bytes, kCache, 40 << 20) /* ...or the table outgrows the cache */                              \
  /* When the indices are sorted first, so that a row's terms meet in a thread and not in memory. */              \
  X(least_sorted_bytes, kCache, 40 << 20)         /* of the terms, with no fewer of them than the table has... */ \
  X(least_sparse_sorted_bytes, kCache, 160 << 20) /* ...and with fewer, which meet only if they are skewed */     \
  X(fewest_sorted_indices, kSize, 1 << 13)                                                                        \
  X(shortest_sorted_row_bytes, kFixed, 128)                                                                       \
  X(least_sorted_integers, kSize, 1 << 21) /* whose atomics have no vectors */                                    \
  X(fewest_sorted_crowded_indices, kSize, 1 << 17)                                                                \
  X(sorted_threads, kSms, 400000) /* beyond so many, each takes more terms */                                     \
  /* When rows are summed in shared memory. */                                                                    \
  X(least_staged_terms, kSize, 1 << 22)                                                                           \
  X(least_crowded_row_terms, kSize, 1 << 19) /* fewer will do where each row gets many... */                      \
  X(fewest_crowded_row_indices, kSize, 6000)                                                                      \
  X(least_crowded_table_terms, kSize, 1 << 15) /* ...and fewer still if the whole table is small */               \
  X(largest_crowded_table, kFixed, 1024)                                                                          \
  X(shortest_staged_row, kFixed, 192)                                                                             \
  X(least_staged_float32_bytes, kCache, 20 << 20) /* of the table. A smaller one stays in the cache */            \
  X(fewest_staged_indices, kFixed, 32)                                                                            \
  X(staged_elements_per_index, kFixed, 4) /* a row with fewer indices is mostly cleared and added in vain */      \
  X(staged_programs, kSms, 800)                                                                                   \
  X(longest_staged_step_bytes, kFixed, 16) /* terms that lie further apart are transposed first */                \
  /* From so many terms, a sum that would take one atomic for each is left to aten. See Note [Plain atomics]. */  \
  X(least_swapped_terms, kSize, 1 << 14)                                                                          \
  X(least_terms_by_column, kSms, 1 << 19)                                                                         \
  X(least_scattered_terms, kSms, 1 << 20)                                                                         \
  X(shortest_scattered_row, kFixed, 1 << 15) /* in longer rows they seldom meet */
GEMSCOPY_THRESHOLDS(AtomicSumThresholds, SortThresholds);
#undef GEMSCOPY_LIST

struct AtomicSumJob {
  const Indexed& indexed;  // a write by elements, ordered and merged
  Element element;
  std::optional<Pattern> alpha;
  std::array<int64_t, 2> span;  // see Note [Narrow atomics]
  int64_t most_scratch_bytes;

  // `is_by_element` says that aten would run scatter_add's kernel, and not index_add's.
  Obstacle obstacle(const AtomicSumThresholds& tuned, bool is_by_element) const;

  static constexpr char kName[] = "atomic_sum";
  using Thresholds = AtomicSumThresholds;
  static std::span<const Choice<AtomicSumJob>> choices();
  void add_best(const Thresholds& tuned, Plan& plan) const;
  void describe(std::ostream& text) const;
};

}  // namespace gemscopy::plan
