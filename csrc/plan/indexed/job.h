// The indexed job: a copy or a fill in which index tensors give some coordinates of one side, the table.
#pragma once

#include "plan/job.h"

namespace gemscopy::plan {

#define GEMSCOPY_LIST(X)                                                                                          \
  /* When a lookup holds the table's rows in shared memory. */                                                    \
  X(least_staged_elements, kSize, 1 << 20)                                                                        \
  X(fewest_staged_indices, kFixed, 24)                                                                            \
  X(staged_bytes_per_index, kFixed, 16)     /* a row with fewer indices has many sectors that none touches */     \
  X(staged_row_bytes, kSize, 512)           /* a shorter row is read well enough through the cache... */          \
  X(shortest_staged_row_bytes, kFixed, 128) /* ...but down to here, staging pays for widening the stores */       \
  X(widest_widened_word, kFixed, 2)                                                                               \
  X(fewest_widened_indices, kFixed, 96)                                                                           \
  X(least_widened_elements, kSize, 1 << 22)                                                                       \
  X(staged_programs, kSms, 400) /* enough to fill the GPU */                                                      \
  /* When unaligned rows are realigned. */                                                                        \
  X(plain_bytes, kCache, 1 << 20)       /* a smaller job is neither realigned nor cut into slabs */               \
  X(widest_realigned_lookup, kFixed, 2) /* wider words are quick enough singly */                                 \
  X(widest_realigned_cached_write, kFixed, 2)                                                                     \
  X(uncached_bytes, kCache, 40 << 20) /* read plus written */                                                     \
  X(shortest_ragged_row, kFixed, 28)                                                                              \
  X(ragged_row_bytes, kFixed, 128) /* enough for wider words */                                                   \
  /* When the table is read or written slab by slab. */                                                           \
  X(slab_bytes, kCache, 9 << 20)          /* the part of a table that is best read at a time... */                \
  X(cached_table_bytes, kCache, 24 << 20) /* ...and the most that stays in the cache beside the result */         \
  X(slab_row_bytes, kFixed, 2048)         /* the shortest that pays with as many indices as rows... */            \
  X(shortest_slab_row_bytes, kFixed, 128) /* ...and with any number */                                            \
  X(fewest_slabs, kFixed, 2)                                                                                      \
  X(most_extra_slabs, kFixed, 1.0 / 3)      /* the share that may be added, so that they overlap less */          \
  X(most_slab_overlap, kFixed, 0.05)        /* the share of a row that may be moved twice */                      \
  X(thrashed_table_bytes, kCache, 36 << 20) /* from here on, slabs pay where each element has its own index... */ \
  X(slab_uses_per_sector, kFixed, 1.6)      /* ...if each sector is used so often */
GEMSCOPY_THRESHOLDS(IndexedThresholds);
#undef GEMSCOPY_LIST

struct IndexedJob {
  const Indexed& indexed;  // in normal form
  Pattern constant;        // of a fill

  static constexpr char kName[] = "indexed";
  using Thresholds = IndexedThresholds;
  static std::span<const Choice<IndexedJob>> choices();
  void add_best(const Thresholds& tuned, Plan& plan) const;
  void describe(std::ostream& text) const;
};

}  // namespace gemscopy::plan
