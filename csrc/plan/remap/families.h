// The families that remap, and the remap job's tuned numbers.
#pragma once

#include "plan/common/repeats.h"

namespace gemscopy::plan {

#define GEMSCOPY_LIST(X)                                                                                  \
  /* Growth is the result's size over the source's. */                                                    \
  X(sparse_growth, kFixed, 1.7) /* from here on, the writes count most... */                              \
  X(sparse_effort, kFixed, 3)   /* ...which leaves less time to locate an element */                      \
  X(most_led_growth, kFixed, 16)                                                                          \
  X(bytes_for_each_slow_repeat, kSms, 1 << 21)                                                            \
  X(most_located, kFixed, 0.34) /* the share of its vectors that a quick remap may locate */              \
  /* A source that is read across its rows. */                                                            \
  X(transposed_lines, kFixed, 24)                                                                         \
  X(least_slow_elements, kSize, 1 << 18)       /* from here on, that costs more than a launch */          \
  X(least_transposed_elements, kSize, 1 << 20) /* from here on, a pass of its own for transposing pays */ \
  /* Tiles that transpose and follow the rules at once. */                                                \
  X(shortest_tile_row, kFixed, 5)  /* in the source */                                                    \
  X(shortest_tile_run, kFixed, 48) /* in the result */                                                    \
  X(tile_group_rows, kFixed, 16)   /* of the grid, which run together */                                  \
  /* A contiguous temporary of a small source. */                                                         \
  X(temporary_growth, kFixed, 3.4)                                                                        \
  X(temporary_for_reads, kSize, 1 << 21)   /* the result's size from which it pays for slow reads... */   \
  X(temporary_for_repeats, kSize, 1 << 23) /* ...and for allowing repeats */                              \
  /* Copies of blocks in place of the kernel. */                                                          \
  X(most_rolled_dims, kFixed, 4) /* a roll of n dimensions has 2^n blocks */                              \
  X(thin_border_growth, kFixed, 1.25)                                                                     \
  X(shortest_block_row, kFixed, 48)                                                                       \
  /* Insets. */                                                                                           \
  X(long_inset_run_bytes, kFixed, 1024) /* from here on, a copy and its gaps split few sectors */         \
  X(filled_growth, kFixed, 16)          /* from here on, a fill does nearly all... */                     \
  X(filled_bytes, kBandwidth, 1 << 22)  /* ...in a result of so many bytes */                             \
  X(slow_inset_bytes, kSms, 1 << 21)    /* below it, even a slow remap beats two launches */              \
  X(narrowest_quick_word, kFixed, 8)
GEMSCOPY_THRESHOLDS(RemapThresholds, RepeatThresholds, RoundThresholds);
#undef GEMSCOPY_LIST

// Whether there is a variant for it, and it can be cut to fit.
bool can_remap(const Remap& remap);
// The share of its vectors for which threads would follow the rules.
double share_located(const Remap& remap, const RemapThresholds& tuned);
// For a remap that fits one launch.
void add_remap(const Remap& remap, const Pattern& constant, bool may_repeat, const RemapThresholds& tuned, Plan& plan);

// A remap as a transpose: side a starts along the source's contiguous dimension, and side b is all inside of that.
struct RemapTiles {
  Dims a = {};
  std::span<const RuledDim> rules;  // of side b
  int64_t b_count = 1;

  // Nothing if side a would need a rule, or an element the constant.
  static std::optional<RemapTiles> of(const Remap& remap, const Surroundings& src_storage);
};

void add_remap_tiles(const Remap& remap, const RemapTiles& tiles, const RemapThresholds& tuned, Plan& plan);

}  // namespace gemscopy::plan
