#include "plan/common/geometry.h"

namespace gemscopy::plan {

RowChunks::RowChunks(const Copy& copy)
    : rows(copy.dims.from(1)),
      row_bytes(copy.dims[0].size * copy.dst_width),
      has_gaps(rows.rank() > 0 && rows[0].dst != row_bytes) {
  const int period = alignment(0, rows, &Dim::dst, kSectorBytes);
  const int64_t latest_start_in_sector = kSectorBytes - period + copy.dst % period;
  per_row = ceil_div(latest_start_in_sector + row_bytes, kSectorBytes) * (kSectorBytes / kVectorBytes);
  count = per_row * rows.count();
}

int64_t gap_lead(const Copy& copy, int block, const GapLeadThresholds& tuned) {
  const int64_t block_bytes = block * copy.dst_width;
  const int64_t bytes = copy.dims.count() * copy.dst_width;
  if (2 * bytes < tuned.uncached_bytes || copy.dst_extent() > tuned.widest_led_gaps * bytes) return 0;
  const int rank = contiguous_rank(copy);
  if ((rank == 0 && copy.dst_width > tuned.widest_led_element) || rank == copy.dims.rank()) return 0;
  Dims run = copy.dims;
  run.truncate(rank);
  const int64_t run_bytes = run.count() * copy.dst_width;
  const bool splits_sectors =
      alignment(copy.dst | run_bytes, copy.dims.from(rank), &Dim::dst, kSectorBytes) < kSectorBytes;
  return splits_sectors && run_bytes < tuned.longest_led_run_bytes ? ceil_div(tuned.gap_lead_bytes, block_bytes) : 0;
}

bool has_chunk_rows(const Copy& copy) {
  return copy.has_contiguous_rows() && copy.dims[0].size * copy.dst_width >= kVectorBytes;
}

int contiguous_rank(const Copy& copy) {
  int rank = 0;
  for (int64_t run = copy.dst_width; rank < copy.dims.rank() && copy.dims[rank].dst == run;) {
    run *= copy.dims[rank++].size;
  }
  return rank;
}

void order_for_locality(Dims& dims, int64_t inner_bytes, const RowOrderThresholds& tuned) {
  const auto is_long = [&](int64_t run) {
    return run >= (run % kSectorBytes == 0 ? tuned.aligned_run_bytes : tuned.unaligned_run_bytes);
  };
  int kept = 0;
  for (int64_t run = inner_bytes; kept < dims.rank() && !is_long(run);) run *= dims[kept++].size;
  dims.sort_by_source(kept);
}

}  // namespace gemscopy::plan
