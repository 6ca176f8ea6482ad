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
  const bool is_dense = pinned.host_run() == pinned.host_bytes();
  if (is_direct && pinned.shared_run() >= std::min<double>(pinned.host_run(), tuned.long_engine_row_bytes) &&
      (!is_dense || has_long_calls(pinned, tuned.long_engine_call_bytes)))
    return Carrier::kEngine;
  if (may_take_temporary && suits_engine(pinned.with_packed_gpu(0), tuned)) return Carrier::kEngineAndTemporary;
  return is_direct ? Carrier::kEngine : Carrier::kKernels;
}

bool scatters_on_host(const Crossing& pinned, const Thresholds& tuned) {
  return !pinned.is_upload && pinned.host_run() < std::min<double>(tuned.shortest_host_write, pinned.host_bytes());
}

bool pipeline_beats_driver(bool is_upload, int threads, const Thresholds& tuned) {
  return threads >= (is_upload ? tuned.upload_threads : tuned.download_threads);
}

int64_t chunk_bytes_for(int64_t count, int width, const Thresholds& tuned) {
  return std::min(std::max(count / tuned.fewest_chunks, tuned.smallest_chunk) * width, tuned.largest_chunk_bytes);
}

}  // namespace gemscopy::plan
