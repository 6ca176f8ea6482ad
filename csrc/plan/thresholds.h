// Every tuned number of the planner. None decides whether a result is right. scripts/tune says which to move.
#pragma once

#include <cstdint>
#include <span>

namespace gemscopy::plan {

// X(name, what it grows with, its value on the H100). Sizes and lengths count elements unless their name says bytes.
#define GEMSCOPY_THRESHOLDS(X)                                                                                         \
  /* Sizes from which kernels that are slower to start pay off. */                                                     \
  X(small_copy, kNothing, 1 << 15) /* below it, a copy takes as long as one thread does */                             \
  X(medium_copy, kNothing, 1 << 20)                                                                                    \
  X(ragged_tile_copy, kNothing, 1 << 21)                                                                               \
  X(large_copy, kNothing, 1 << 23)                                                                                     \
  X(cached_bytes, kCache, 1 << 20)  /* a smaller copy's scattered reads cost little */                                 \
  X(shift_bytes, kNothing, 1 << 24) /* the temporary of a shift, small enough to stay in the cache */                  \
  /* When reading in the destination's order is slow. See reads.h. */                                                  \
  X(some_fetches, kNothing, 1.6)                                                                                       \
  X(many_fetches, kNothing, 3.2)                                                                                       \
  X(few_lines, kNothing, 2)                                                                                            \
  X(some_lines, kNothing, 6)                                                                                           \
  X(many_lines, kNothing, 16)                                                                                          \
  X(narrow_gather_lines, kNothing, 24) /* for 1- and 2-byte elements */                                                \
  X(wide_gather_lines, kNothing, 14)                                                                                   \
  /* Images, whose few interleaved channels read well in order. */                                                     \
  X(few_channels, kNothing, 3)                                                                                         \
  X(few_planes, kNothing, 6)                                                                                           \
  X(shortest_plane, kNothing, 256)                                                                                     \
  /* Tiles. */                                                                                                         \
  X(shortest_side, kNothing, 12)                                                                                       \
  X(short_run, kNothing, 16)                                                                                           \
  X(fair_run, kNothing, 24)                                                                                            \
  X(half_tile_run, kNothing, 48)                                                                                       \
  X(tile_run, kNothing, 64)                                                                                            \
  X(long_run, kNothing, 96)                                                                                            \
  X(long_unaligned_run, kNothing, 192)     /* of 1- and 2-byte elements, which lose most to partial sectors */         \
  X(shortest_realigned_run, kNothing, 160) /* a shorter one is mostly halo and edges */                                \
  X(least_vector_use, kNothing, 2.0 / 3)   /* the share of its vectors that side a's runs must fill */                 \
  X(least_block_use, kNothing, 0.75)       /* the share of its tiles, or of gather's blocks, that a run must fill */   \
  X(longest_cell, kNothing, 15)            /* longer rows are read well enough where they lie */                       \
  X(longest_cell_bytes, kNothing, 63)                                                                                  \
  X(tiles_to_fill_gpu, kSms, 1024)      /* about one wave */                                                           \
  X(tile_cost_per_thread, kNothing, 16) /* a program's fixed work */                                                   \
  X(overread_vectors, kNothing, 8)      /* the cost of starting an unaligned run of loads */                           \
  X(halo_tile_sectors, kNothing, 8)     /* a narrower tile would lose too much to its halo */                          \
  X(group_rows, kNothing, 16)           /* the rows of a grid that run together, to share cache lines */               \
  /* Boxes. */                                                                                                         \
  X(smallest_box_bytes, kNothing, 2048)    /* a smaller box does not repay its program's fixed work */                 \
  X(shortest_box_run_bytes, kNothing, 128) /* a shorter destination run has too many partial sectors */                \
  X(shortest_box_read_bytes, kNothing, 44) /* full tiles beat a box whose reads are shorter */                         \
  X(few_turns, kNothing, 8)                /* fewer bank conflicts would gain next to nothing */                       \
  X(most_turns, kNothing, 32)                                                                                          \
  X(boxes_to_fill_gpu, kSms, 400)                                                                                      \
  X(many_waves_bytes, kSms, 24 << 20) /* from here on, the larger box is faster */                                     \
  X(destination_bias, kNothing, 8)    /* reads share partial sectors through the cache, and writes do not */           \
  /* Rows. */                                                                                                          \
  X(large_block_accesses, kNothing, 1 << 15) /* from here on, rows takes its largest blocks */                         \
  X(long_row_bytes, kNothing, 128)           /* from here on, realigning pays for wide elements too */                 \
  X(aligned_run_bytes, kNothing, 128)        /* enough of the destination in its own order to write well */            \
  X(unaligned_run_bytes, kNothing, 16384)    /* the same for a run that may end inside a sector */                     \
  X(long_gather_blocks, kNothing, 8)         /* a run this long wastes little of its last block */                     \
  X(shortest_ragged_row, kNothing, 28)       /* where the destination has gaps, a shorter row is mostly part stores */ \
  X(ragged_fill_row_bytes, kNothing, 128)    /* the same for a fill */                                                 \
  /* Leads. See Note [Lead] and Note [Partial sectors]. */                                                             \
  X(led_bytes, kCache, 40 << 20) /* a job that reads plus writes less may find its data in the cache */                \
  X(lead_bytes, kSms, 4 << 20)                                                                                         \
  X(gap_lead_bytes, kSms, 1 << 20)                                                                                     \
  X(widest_led_gaps, kNothing, 2.2) /* extent over bytes, beyond which whole lines are mostly fetched in vain */       \
  X(most_led_growth, kNothing, 16)  /* result over source */                                                           \
  X(widest_led_element, kNothing, 2)                                                                                   \
  /* Repeats. See Note [Repeats]. */                                                                                   \
  X(shortest_period_bytes, kNothing, 2048) /* so that a program's stores stay together */                              \
  X(many_repeats_bytes, kSms, 1 << 22)     /* below it, a thread loads all of its vectors at once */                   \
  X(some_effort, kNothing, 3)              /* from here on, twice as many repeats... */                                \
  X(much_effort, kNothing, 9)              /* ...and four times */                                                     \
  X(bytes_for_each_slow_repeat, kSms, 1 << 21)                                                                         \
  /* Remaps. */                                                                                                        \
  X(sparse_result, kNothing, 1.7)            /* result over source, from which the writes count most */                \
  X(nearly_constant_result, kNothing, 16)    /* the same, from which a fill does nearly all */                         \
  X(most_located, kNothing, 0.34)            /* the share of its vectors that a quick remap may locate */              \
  X(slow_remap_bytes, kSms, 1 << 21)         /* below it, even a slow remap beats two launches */                      \
  X(long_embedded_run_bytes, kNothing, 1024) /* from here on, a move and the fills around it split few sectors */      \
  X(slow_reads, kNothing, 1 << 18)       /* from here on, reading across the source's rows costs more than a launch */ \
  X(transposed_remap, kNothing, 1 << 20) /* from here on, a pass of its own for transposing pays */                    \
  X(thin_borders, kNothing, 1.25)        /* result over source, up to which the borders may be moves too */            \
  X(scattered_window_bytes, kNothing, 8) /* windows this far apart read a small part of each sector */                 \
  X(many_taps, kNothing, 25) /* from here on, a thread that loops over a window's taps has little else to do */        \
  /* Indices and masks. */                                                                                             \
  X(widest_realigned_lookup, kNothing, 2)   /* wider words are quick enough singly, where no store splits a sector */  \
  X(widest_joined_step, kNothing, 2)        /* beyond it, a warp's loads for whole vectors span too many lines */      \
  X(transposed_source, kNothing, 1 << 22)   /* from here on, a masked move lets tiles transpose a source first */      \
  X(staged_bytes_per_index, kNothing, 16)   /* a row with fewer indices has many sectors that none touches */          \
  X(staged_row_bytes, kNothing, 512)        /* a shorter row is read well enough through the cache */                  \
  X(slab_bytes, kCache, 9 << 20)            /* the part of a table that is best read at a time... */                   \
  X(cached_table_bytes, kCache, 24 << 20)   /* ...and the most that stays in the cache beside the result */            \
  X(slab_row_bytes, kNothing, 2048)         /* the shortest that pays where there are as many indices as rows */       \
  X(most_slab_overlap, kNothing, 0.05)      /* the share of a row that may be moved twice */                           \
  X(thrashed_table_bytes, kCache, 36 << 20) /* from here on, slabs pay where each element has its own index */         \
  X(crossed_mask_reads, kNothing, 512) /* sectors between two uses of one, from which a mask is read in tiles... */    \
  X(shortest_mask_run, kNothing, 4)    /* ...if so many of its elements lie together */                                \
  X(most_quick_axes, kNothing, 6)      /* with more, a masked move takes its slow variant */                           \
  /* Lists. */                                                                                                         \
  X(lone_transpose, kNothing, 1 << 20) /* the sizes from which a piece repays a launch of its own */                   \
  X(lone_interleaved, kNothing, 1 << 22)                                                                               \
  X(lone_gather, kNothing, 1 << 23)                                                                                    \
  X(ragged_byte_piece, kNothing, 2048) /* the sizes from which a piece's rows are realigned */                         \
  X(ragged_piece_bytes, kNothing, 1 << 20)                                                                             \
  X(ragged_piece_row, kNothing, 64)                                                                                    \
  X(padded_piece_bytes, kNothing, 1 << 16) /* below it, a move and the fill after it stay one piece */                 \
  X(interleaved_bytes, kNothing, 1 << 19)                                                                              \
  X(interleaved_run_bytes, kNothing, 16384) /* sources with longer rows split few sectors */                           \
  X(fewest_interleaved_rows, kNothing, 8)                                                                              \
  X(many_pieces, kNothing, 256) /* from here on, uploading a table is quicker than passing it as arguments... */       \
  X(host_bound_piece_bytes, kSms,                                                                                      \
    200000) /* ...which counts where the GPU needs less time for a piece than the host */                              \
  X(host_bound_piece_rows, kSms, 1024)                                                                                 \
  /* The link to the host. */                                                                                          \
  X(small_crossing_bytes, kNothing, 1 << 17) /* the sizes from which we beat aten: on pinned memory, */                \
  X(pipeline_bytes, kNothing, 1 << 19)       /* on pageable memory that aten would rearrange or cast, */               \
  X(flat_pipeline_bytes, kNothing, 1 << 20)  /* on other pageable memory, */                                           \
  X(lone_packing_bytes, kNothing, 1 << 22)   /* and with one thread, where aten packs just as we do */                 \
  X(waiting_upload_bytes, kNothing, 1 << 21) /* beyond it, the driver too waits for the stream */                      \
  X(fewest_host_blocks, kNothing, 4)                                                                                   \
  X(link_slowness, kNothing, 64)               /* beside the GPU's own memory */                                       \
  X(turn_bytes, kNothing, 1 << 21)             /* see Note [Turns] */                                                  \
  X(engine_row_bytes, kNothing, 128)           /* the copy engine is slow on shorter rows... */                        \
  X(long_engine_row_bytes, kNothing, 4096)     /* ...and at full speed on these, however they are aligned */           \
  X(engine_call_bytes, kNothing, 1 << 18)      /* a smaller call takes longer to issue than to run */                  \
  X(long_engine_call_bytes, kNothing, 1 << 22) /* below it, the pauses between calls cost more than a temporary */     \
  X(cpu_cast_saving, kNothing, 4)      /* one width over the other, from which the CPU casts even short runs */        \
  X(shortest_host_write, kNothing, 32) /* in bytes */                                                                  \
  X(fewest_chunks, kNothing, 8)        /* the first and the last overlap with nothing */                               \
  X(smallest_chunk_bytes, kNothing, 1 << 19)                                                                           \
  X(piece_bytes, kNothing, 1 << 16) /* what a thread claims at a time */                                               \
  X(bytes_per_thread, kNothing, 1 << 17)                                                                               \
  X(row_threads, kNothing, 8)                  /* so many nearly fill the link with long rows... */                    \
  X(many_row_threads_bytes, kNothing, 1 << 24) /* ...and from here on, twice as many repay their waking */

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
