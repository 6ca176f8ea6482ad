// How several families divide a copy among programs and threads.
#pragma once

#include "plan/families/families.h"

namespace gemscopy::plan {

// Programs in rows and columns. Rows run in groups, so that those that share cache lines run together.
struct Grid {
  int64_t groups, group, columns;

  Grid(int64_t rows, int64_t columns, int64_t largest_group)
      : groups(ceil_div(rows, std::max<int64_t>(largest_group, 1))), group(ceil_div(rows, groups)), columns(columns) {}

  // The last group may have spare rows, which the kernel skips.
  int64_t programs() const { return groups * group * columns; }
};

// For a kernel that stores single elements: how many programs ahead it fetches the destination, or 0.
// See Note [Partial sectors].
int64_t gap_lead(const Copy& copy, int block, const Thresholds& tuned);

// For kernels that read the source in aligned units: its address rounded down, and its bounds from there.
struct Realigned {
  uint64_t address;
  int64_t begin, end;

  Realigned(const Copy& copy, int unit)
      : address(copy.src - copy.src % unit), begin(copy.src % unit), end(begin + copy.src_extent()) {}
};

// Destination rows in aligned chunks, as `row_chunks` in aot_kernels/unaligned.py reads them.
struct RowChunks {
  Dims rows;
  int64_t row_bytes, per_row, count;
  bool has_gaps;

  RowChunks(const Copy& copy, const Thresholds& tuned);
};

// Whether the destination's rows are contiguous on both sides and hold at least a chunk.
bool has_chunk_rows(const Copy& copy);

// How many of the innermost dimensions are one contiguous run of the destination.
int contiguous_rank(const Copy& copy);

// Once the destination's run is long enough to write well, the rest follows the source. Short rows that
// are neighbours there, and the repeats of a broadcast, are then read while they are in the cache.
void order_for_locality(Dims& dims, int64_t inner_bytes, const Thresholds& tuned);

}  // namespace gemscopy::plan
