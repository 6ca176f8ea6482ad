// Takes host memory that the GPU cannot use in place over the link, through pinned chunks.
//
// Note [Pipeline]
// The CPU fills or drains some chunks while others travel. A chunk is what the GPU moves in one go. The CPU's share of
// it is cut into much smaller pieces, which the caller and the helpers claim (Note [Helpers]). Chunks end in any order,
// so a helper that loses its core holds up one chunk alone. Only the caller talks to the driver: its stream, context
// and capture mode are the right ones, and no helper can lose its core with the driver's lock in its hand.
#pragma once

#include <functional>

#include "launch/link.h"

namespace gemscopy::launch {

struct Pipeline {
  // With half as much, a download's chunks come back while still in the cores' caches, and travel at half the speed.
  static constexpr int kChunks = 16;
  static constexpr int64_t kChunkBytes = 2 << 20, kStagingBytes = kChunks * kChunkBytes;

  uint64_t staging;  // kStagingBytes of pinned memory
  // The elements in the chunks. Of the casts to and from them, one is the CPU's and one the GPU's.
  int staged_width;
  layout::Casting cpu_casting, gpu_casting;
  int64_t chunk_bytes, piece_bytes;  // at most
  int threads;
  // Queues a copy between a chunk and the GPU on the stream.
  std::function<void(const layout::Crossing& pinned)> queue;
  // Copies a piece that casts or has short rows, of at most so many elements. Any thread may call it.
  std::function<void(const layout::Copy& piece)> copy_elements;
  int64_t most_elements;

  // The chunks hold the elements in the order of the crossing's dimensions. On return all have arrived. If it throws,
  // no thread uses the host's memory any more, but the stream may still use the staging.
  void run(const layout::Crossing& crossing, const Driver& driver, void* stream) const;
};

}  // namespace gemscopy::launch
