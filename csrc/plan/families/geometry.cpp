#include "plan/families/geometry.h"

namespace gemscopy::plan {

RowChunks::RowChunks(const Copy& copy, const Thresholds& tuned)
    : rows(copy.dims.from(1)),
      row_bytes(copy.dims[0].size * copy.dst_width),
      has_gaps(rows.rank() > 0 && rows[0].dst != row_bytes) {
  const int period = alignment(0, rows, &Dim::dst, kSectorBytes);
  const int64_t latest_start_in_sector = kSectorBytes - period + copy.dst % period;
  per_row = ceil_div(latest_start_in_sector + row_bytes, kSectorBytes) * (kSectorBytes / kVectorBytes);
  count = per_row * rows.count();
  order_for_locality(rows, row_bytes, tuned);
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

void order_for_locality(Dims& dims, int64_t inner_bytes, const Thresholds& tuned) {
  const auto is_long = [&](int64_t run) {
    return run >= (run % kSectorBytes == 0 ? tuned.aligned_run_bytes : tuned.unaligned_run_bytes);
  };
  int kept = 0;
  for (int64_t run = inner_bytes; kept < dims.rank() && !is_long(run);) run *= dims[kept++].size;
  dims.sort_by_source(kept);
}

}  // namespace gemscopy::plan
