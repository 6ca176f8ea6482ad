// How several families divide a copy among programs and threads.
#pragma once

#include "plan/job.h"

namespace gemscopy::plan {

// Programs in rows and columns. Rows run in groups, so that those that share cache lines run together.
struct Grid {
  int64_t groups, group, columns;

  Grid(int64_t rows, int64_t columns, int64_t largest_group)
      : groups(ceil_div(rows, std::max<int64_t>(largest_group, 1))), group(ceil_div(rows, groups)), columns(columns) {}

  // The last group may have spare rows, which the kernel skips.
  int64_t programs() const { return groups * group * columns; }
};

// How many tiles it takes to cover side b. See Note [Halo].
inline int64_t tile_columns(const Variant& variant, int64_t b_count, int halo) {
  return ceil_div(b_count + std::max(halo - 1, 0), variant.block_b - halo);
}

#define GEMSCOPY_LIST(X)                                                                                     \
  X(uncached_bytes, kCache, 40 << 20) /* a job that reads plus writes less may find its data in the cache */ \
  X(gap_lead_bytes, kBandwidth, 1 << 20)                                                                     \
  X(widest_led_gaps, kFixed, 2.2) /* extent over bytes, beyond which lines are mostly fetched in vain */     \
  X(widest_led_element, kFixed, 2)                                                                           \
  X(longest_led_run_bytes, kFixed, 128)
GEMSCOPY_THRESHOLDS(GapLeadThresholds);
#undef GEMSCOPY_LIST

// For a kernel that stores single elements: how many programs ahead it fetches the destination, or 0.
// See Note [Partial sectors].
int64_t gap_lead(const Copy& copy, int block, const GapLeadThresholds& tuned);

// For kernels that read the source in aligned units: its address rounded down, and its bounds from there.
struct Realigned {
  uint64_t address;
  int64_t begin, end;

  Realigned(uint64_t src, int64_t extent, int unit)
      : address(src - src % unit), begin(src % unit), end(begin + extent) {}
  Realigned(const Copy& copy, int unit) : Realigned(copy.src, copy.src_extent(), unit) {}
};

// Destination rows in aligned chunks, as `row_chunks` in aot_kernels/kernels/unaligned.py reads them.
struct RowChunks {
  Dims rows;
  int64_t row_bytes, per_row, count;
  bool has_gaps;

  explicit RowChunks(const Copy& copy);
};

// Whether the destination's rows are contiguous on both sides and hold at least a chunk.
bool has_chunk_rows(const Copy& copy);

// How many of the innermost dimensions are one contiguous run of the destination.
int contiguous_rank(const Copy& copy);

#define GEMSCOPY_LIST(X)                                                                               \
  X(aligned_run_bytes, kFixed, 128)     /* enough of the destination in its own order to write well */ \
  X(unaligned_run_bytes, kFixed, 16384) /* the same for a run that may end inside a sector */
GEMSCOPY_THRESHOLDS(RowOrderThresholds);
#undef GEMSCOPY_LIST

// Once the destination's run is long enough to write well, the rest follows the source. Short rows that
// are neighbours there, and the repeats of a broadcast, are then read while they are in the cache.
void order_for_locality(Dims& dims, int64_t inner_bytes, const RowOrderThresholds& tuned);

}  // namespace gemscopy::plan
