// Every tuned number of the planner. None decides whether a result is right. scripts/tune says which to move.
#pragma once

#include <cstdint>
#include <span>

namespace gemscopy::plan {

// X(name, what it grows with, its value on the H100). Sizes and lengths count elements unless their name says bytes.
#define GEMSCOPY_THRESHOLDS(X)                                                                                       \
  /* Sizes from which kernels that are slower to start pay off. */                                                   \
  X(small_copy, kNothing, 1 << 15) /* below it, a copy takes as long as one thread does */                           \
  X(medium_copy, kNothing, 1 << 20)                                                                                  \
  X(ragged_tile_copy, kNothing, 1 << 21)                                                                             \
  X(large_copy, kNothing, 1 << 23)                                                                                   \
  X(cached_bytes, kCache, 1 << 20) /* a smaller copy's scattered reads cost little */                                \
  /* When reading in the destination's order is slow. See reads.h. */                                                \
  X(some_fetches, kNothing, 1.6)                                                                                     \
  X(many_fetches, kNothing, 3.2)                                                                                     \
  X(few_lines, kNothing, 2)                                                                                          \
  X(some_lines, kNothing, 6)                                                                                         \
  X(many_lines, kNothing, 16)                                                                                        \
  X(narrow_gather_lines, kNothing, 24) /* for 1- and 2-byte elements */                                              \
  X(wide_gather_lines, kNothing, 14)                                                                                 \
  /* Images, whose few interleaved channels read well in order. */                                                   \
  X(few_channels, kNothing, 3)                                                                                       \
  X(few_planes, kNothing, 6)                                                                                         \
  X(shortest_plane, kNothing, 256)                                                                                   \
  /* Tiles. */                                                                                                       \
  X(shortest_side, kNothing, 12)                                                                                     \
  X(short_run, kNothing, 16)                                                                                         \
  X(fair_run, kNothing, 24)                                                                                          \
  X(half_tile_run, kNothing, 48)                                                                                     \
  X(tile_run, kNothing, 64)                                                                                          \
  X(long_run, kNothing, 96)                                                                                          \
  X(long_unaligned_run, kNothing, 192)     /* of 1- and 2-byte elements, which lose most to partial sectors */       \
  X(shortest_realigned_run, kNothing, 160) /* a shorter one is mostly halo and edges */                              \
  X(least_vector_use, kNothing, 2.0 / 3)   /* the share of its vectors that side a's runs must fill */               \
  X(least_block_use, kNothing, 0.75)       /* the share of its tiles, or of gather's blocks, that a run must fill */ \
  X(longest_cell, kNothing, 15)            /* longer rows are read well enough where they lie */                     \
  X(longest_cell_bytes, kNothing, 63)                                                                                \
  X(tiles_to_fill_gpu, kSms, 1024)      /* about one wave */                                                         \
  X(tile_cost_per_thread, kNothing, 16) /* a program's fixed work */                                                 \
  X(overread_vectors, kNothing, 8)      /* the cost of starting an unaligned run of loads */                         \
  X(halo_tile_sectors, kNothing, 8)     /* a narrower tile would lose too much to its halo */                        \
  X(group_rows, kNothing, 8)            /* the rows of a grid that run together, to share cache lines */             \
  /* Boxes. */                                                                                                       \
  X(smallest_box_bytes, kNothing, 2048)    /* a smaller box does not repay its program's fixed work */               \
  X(shortest_box_run_bytes, kNothing, 128) /* a shorter destination run has too many partial sectors */              \
  X(shortest_box_read_bytes, kNothing, 44) /* full tiles beat a box whose reads are shorter */                       \
  X(few_turns, kNothing, 8)                /* fewer bank conflicts would gain next to nothing */                     \
  X(most_turns, kNothing, 32)                                                                                        \
  X(boxes_to_fill_gpu, kSms, 400)                                                                                    \
  X(many_waves_bytes, kSms, 24 << 20) /* from here on, the larger box is faster */                                   \
  X(destination_bias, kNothing, 8)    /* reads share partial sectors through the cache, and writes do not */         \
  /* Rows. */                                                                                                        \
  X(large_block_accesses, kNothing, 1 << 15) /* from here on, rows takes its largest blocks */                       \
  X(long_row_bytes, kNothing, 128)           /* from here on, realigning pays for wide elements too */               \
  X(aligned_run_bytes, kNothing, 128)        /* enough of the destination in its own order to write well */          \
  X(unaligned_run_bytes, kNothing, 16384)    /* the same for a run that may end inside a sector */                   \
  X(long_gather_blocks, kNothing, 8)         /* a run this long wastes little of its last block */                   \
  /* Remaps. */                                                                                                      \
  X(repeats, kNothing, 4)      /* of a thread's chunk, which share the cost of its rules */                          \
  X(costly_rules, kNothing, 5) /* this many take twice the repeats. One with a scale counts double */                \
  X(threads_to_fill_gpu, kSms, 1 << 17)                                                                              \
  X(shortest_period_bytes, kNothing, 4096) /* so that a program's stores stay together */                            \
  X(sparse_padding, kNothing, 8)           /* result over source, from which filling and then copying is faster */   \
  X(slow_sparse_padding, kNothing, 2.5)    /* the same for bytes, and where a chunk cannot be repeated */            \
  X(transposed_remap, kNothing, 1 << 20)   /* from here on, a pass of its own for transposing pays */                \
  /* The sizes from which a piece of a list repays a launch of its own. */                                           \
  X(lone_rows_copy, kNothing, 1 << 21)                                                                               \
  X(lone_other_copy, kNothing, 1 << 19)

struct Thresholds {
#define GEMSCOPY_MEMBER(name, grows_with, value) double name = value;
  GEMSCOPY_THRESHOLDS(GEMSCOPY_MEMBER)
#undef GEMSCOPY_MEMBER
};

struct Threshold {
  enum Resource { kNothing, kSms, kCache };

  const char* name;
  double Thresholds::* member;
  Resource grows_with;
};

std::span<const Threshold> all_thresholds();

struct GpuFacts {
  int arch;  // 90 for compute capability 9.0
  int sm_count;
  int64_t cache_bytes;
};

// Those measured on this kind of GPU, or else on the H100, scaled to its SM count and the size of its L2 cache.
Thresholds thresholds_for(const GpuFacts& gpu);

}  // namespace gemscopy::plan
