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
#include "plan/host/queue.h"

namespace gemscopy::launch {

struct Pipeline {
  // With half as much, a download's chunks come back while still in the cores' caches, and travel at half the speed.
  static constexpr int kChunks = 16;
  static constexpr int64_t kChunkBytes = 2 << 20, kStagingBytes = kChunks * kChunkBytes;

  uint64_t staging;  // kStagingBytes of pinned memory
  plan::Chunking chunking;
  // Queues a copy between a chunk and the GPU on the stream.
  std::function<void(const layout::HostDeviceCopy& pinned)> queue;
  // Copies a piece that casts or has short rows, of at most so many elements. Any thread may call it.
  std::function<void(const layout::Copy& piece)> copy_elements;
  int64_t most_elements;

  static layout::Blocks chunks_of(const layout::HostDeviceCopy& copy, const plan::Chunking& chunking) {
    return {copy.dims, std::min(chunking.chunk_bytes, kChunkBytes) / chunking.width};
  }

  // The chunks hold the elements in the order of the copy's dimensions. On return all have arrived. If it throws,
  // no thread uses the host's memory any more, but the stream may still use the staging.
  void run(const layout::HostDeviceCopy& copy, const Driver& driver, void* stream) const;
};

}  // namespace gemscopy::launch
