#include "engine/staging.h"

namespace gemscopy::engine {

bool Staging::Ring::is_idle() const {
  return std::ranges::all_of(chunks_,
                             [](const Chunk& one) { return !one.in_use_until || one.in_use_until->is_passed(); });
}

Staging::Lease Staging::lease(void* stream, const std::function<c10::DataPtr(size_t bytes)>& allocate) {
  for (Ring& ring : rings_) {
    if (ring.is_lent_.test_and_set()) continue;
    Lease lease(&ring);
    if (ring.stream_ != stream && !ring.is_idle()) continue;
    if (!ring.memory_) {
      ring.memory_ = allocate(kChunks * kChunkBytes);
      if (!ring.memory_) return nullptr;
      const auto begin = reinterpret_cast<uint64_t>(ring.memory_.get());
      for (int i = 0; i < kChunks; ++i) ring.chunks_[i].address = begin + i * kChunkBytes;
    }
    ring.stream_ = stream;
    return lease;
  }
  return nullptr;
}

}  // namespace gemscopy::engine
