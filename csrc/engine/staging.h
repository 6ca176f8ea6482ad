// The pinned memory through which pageable data travels: a few rings of chunks, each lent to one copy at a time.
#pragma once

#include <c10/core/Allocator.h>

#include <array>
#include <atomic>
#include <functional>
#include <optional>

#include "launch/link.h"

namespace gemscopy::engine {

class Staging {
 public:
  static constexpr int kRings = 8, kChunks = 4;
  static constexpr int64_t kChunkBytes = 4 << 20;

  struct Chunk {
    uint64_t address = 0;
    std::optional<launch::Mark> in_use_until;
  };

  class Ring {
   public:
    // The chunk that has rested longest. The GPU may still be using it.
    Chunk& next() { return chunks_[turn_++ % kChunks]; }

   private:
    friend Staging;

    bool is_idle() const;

    std::atomic_flag is_lent_;
    c10::DataPtr memory_;
    std::array<Chunk, kChunks> chunks_;
    unsigned turn_ = 0;
    void* stream_ = nullptr;
  };

  struct GiveBack {
    void operator()(Ring* ring) const { ring->is_lent_.clear(); }
  };
  using Lease = std::unique_ptr<Ring, GiveBack>;

  // Never a ring that another stream still uses: that stream may be waiting for this thread. `allocate` may give null.
  Lease lease(void* stream, const std::function<c10::DataPtr(size_t bytes)>& allocate);

 private:
  std::array<Ring, kRings> rings_;
};

}  // namespace gemscopy::engine
