// The copy job's tuned numbers. reads.h explains fetches and lines.
#pragma once

#include "plan/common/geometry.h"

namespace gemscopy::plan {

#define GEMSCOPY_LIST(X)                                                                                       \
  /* Sizes from which kernels that are slower to start pay off. */                                             \
  X(least_tiled_elements, kSize, 1 << 15)     /* below it, a copy takes as long as one thread does */          \
  X(least_realigned_elements, kSize, 1 << 20) /* also for gather, cells and a box that gains much */           \
  X(least_ragged_tile_elements, kSize, 1 << 21)                                                                \
  X(least_boxed_elements, kSize, 1 << 23) /* for a box that gains little */                                    \
  X(cached_read_bytes, kCache, 1 << 20)   /* a smaller copy's scattered reads cost little */                   \
  /* How badly the destination's order must read the source, before another order wins. */                     \
  X(transposing_fetches, kFixed, 3.2)                                                                          \
  X(large_box_fetches, kFixed, 1.6)                                                                            \
  X(byte_box_lines, kFixed, 2)                                                                                 \
  X(box_lines, kFixed, 6)                                                                                      \
  X(tile_lines, kFixed, 16)                                                                                    \
  X(narrow_gather_lines, kFixed, 24) /* for 1- and 2-byte elements */                                          \
  X(wide_gather_lines, kFixed, 14)                                                                             \
  /* Images, whose few interleaved channels read well in order. */                                             \
  X(most_interleaved_channels, kFixed, 3)                                                                      \
  X(shortest_image_row_bytes, kFixed, 128)                                                                     \
  X(most_interleaved_planes, kFixed, 6)                                                                        \
  X(shortest_plane, kFixed, 256)                                                                               \
  /* Tiles, by the length of the destination's run. */                                                         \
  X(shortest_side, kFixed, 12) /* of the source */                                                             \
  X(shortest_tile_run, kFixed, 16)                                                                             \
  X(shortest_scattered_run, kFixed, 24) /* from here on, tile_lines decides */                                 \
  X(longest_boxed_run, kFixed, 48)                                                                             \
  X(full_tile_run, kFixed, 64)                                                                                 \
  X(always_tiled_run, kFixed, 96)                                                                              \
  X(longest_boxed_unaligned_run, kFixed, 192) /* 1- and 2-byte elements lose most to partial sectors */        \
  X(shortest_realigned_run, kFixed, 160)      /* a shorter one is mostly halo and edges */                     \
  X(least_vector_use, kFixed, 2.0 / 3)        /* the share of its vectors that side a's runs must fill */      \
  X(least_block_use, kFixed, 0.75)            /* the share of its tiles or blocks that a run must fill */      \
  X(longest_cell, kFixed, 15)                 /* longer rows are read well enough where they lie */            \
  X(longest_cell_bytes, kFixed, 63)                                                                            \
  X(tiles_to_fill_gpu, kSms, 1024)       /* about one wave */                                                  \
  X(tile_cost_per_thread, kFixed, 16)    /* a program's fixed work */                                          \
  X(overread_vectors, kFixed, 8)         /* the cost of starting an unaligned run of loads */                  \
  X(store_run_cost_bytes, kFixed, 8)     /* and an aligned run of stores */                                    \
  X(fewest_casting_threads, kFixed, 256) /* in a tile. Fewer take fewer instructions, and hide less latency */ \
  X(halo_tile_sectors, kFixed, 8)        /* a narrower tile would lose too much to its halo */                 \
  X(group_rows, kFixed, 16)              /* the rows of a grid that run together, to share lines */            \
  /* Boxes. */                                                                                                 \
  X(smallest_box_bytes, kFixed, 2048)    /* a smaller box does not repay its program's fixed work */           \
  X(shortest_box_run_bytes, kFixed, 128) /* a shorter destination run has too many partial sectors */          \
  X(shortest_box_read_bytes, kFixed, 44) /* full tiles beat a box whose reads are shorter */                   \
  X(harmless_bank_turns, kFixed, 8)      /* fewer bank conflicts would gain next to nothing */                 \
  X(most_bank_turns, kFixed, 32)                                                                               \
  X(boxes_to_fill_gpu, kSms, 400)                                                                              \
  X(large_box_bytes, kSms, 24 << 20)    /* from here on, the larger box is faster */                           \
  X(destination_bias, kFixed, 8)        /* reads share partial sectors through the cache; writes do not */     \
  X(gapped_destination_bias, kFixed, 4) /* see Note [Cells with gaps] */                                       \
  X(gapped_box_bytes, kFixed, 6144)     /* its sectors must stay in the cache until they are whole */          \
  /* Rows. */                                                                                                  \
  X(large_block_accesses, kFixed, 1 << 15)  /* from here on, rows takes its largest blocks */                  \
  X(realigned_row_bytes, kFixed, 128)       /* from here on, realigning pays for wide elements too */          \
  X(shortest_waiting_row_bytes, kFixed, 80) /* for its partial sectors */                                      \
  X(long_gather_blocks, kFixed, 8)          /* a run this long wastes little of its last block */              \
  X(shortest_ragged_row, kFixed, 28)        /* between gaps, a shorter row is mostly partial stores */
GEMSCOPY_THRESHOLDS(CopyThresholds, GapLeadThresholds, RowOrderThresholds);
#undef GEMSCOPY_LIST

}  // namespace gemscopy::plan
