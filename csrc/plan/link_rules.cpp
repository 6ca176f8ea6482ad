#include "plan/link_rules.h"

#include <limits>

namespace gemscopy::plan {
namespace {

// Whether one call of the copy engine carries it all, or each so many bytes.
bool has_long_calls(const Crossing& crossing, double least_bytes) {
  const int pitched = crossing.pitched_dim();
  const int64_t bytes = crossing.shared_run() * (pitched != 0 ? crossing.dims[pitched].size : 1);
  return bytes == crossing.host_bytes() || bytes >= least_bytes;
}

bool suits_engine(const Crossing& crossing, const Thresholds& tuned) {
  return crossing.is_flat() ||
         (crossing.shared_run() >= tuned.engine_row_bytes && has_long_calls(crossing, tuned.engine_call_bytes));
}

}  // namespace

// A byte takes so much longer that even a small copy repays a kernel that is slow to start. And a lead would fetch
// sectors that are only to be written.
Thresholds over_link(const Thresholds& tuned) {
  Thresholds slower = tuned;
  for (double* size : {&slower.small_copy, &slower.medium_copy, &slower.ragged_tile_copy, &slower.large_copy,
                       &slower.cached_bytes, &slower.tiles_to_fill_gpu, &slower.boxes_to_fill_gpu,
                       &slower.lone_transpose, &slower.lone_interleaved, &slower.ragged_piece_bytes}) {
    *size /= tuned.link_slowness;
  }
  slower.led_bytes = std::numeric_limits<double>::infinity();
  return slower;
}

Carrier best_carrier(const Crossing& pinned, bool may_take_temporary, const Thresholds& tuned) {
  const bool is_direct = suits_engine(pinned, tuned);
  // With a temporary, a dense host side takes one call.
  if (is_direct && pinned.shared_run() >= std::min<double>(pinned.host_run(), tuned.long_engine_row_bytes) &&
      (!pinned.is_dense_on_host() || has_long_calls(pinned, tuned.long_engine_call_bytes)))
    return Carrier::kEngine;
  if (may_take_temporary && suits_engine(pinned.with_packed_gpu(0, pinned.host.width, {}), tuned))
    return Carrier::kEngineAndTemporary;
  return is_direct ? Carrier::kEngine : Carrier::kKernels;
}

bool scatters_on_host(const Crossing& pinned, const Thresholds& tuned) {
  return !pinned.is_upload && pinned.host_run() < std::min<double>(tuned.shortest_host_write, pinned.host_bytes());
}

int64_t chunk_bytes_for(int64_t staged_bytes, const Thresholds& tuned) {
  return std::max(staged_bytes / tuned.fewest_chunks, tuned.smallest_chunk_bytes);
}

int64_t threads_for(int64_t host_bytes, bool only_copies_rows, const Thresholds& tuned) {
  const double threads = std::max(host_bytes / tuned.bytes_per_thread, 1.0);
  const double for_rows = tuned.row_threads * (host_bytes < tuned.many_row_threads_bytes ? 1 : 2);
  return only_copies_rows ? std::clamp(for_rows, 1.0, threads) : threads;
}

}  // namespace gemscopy::plan
