// The host job: one copy between the host's memory and a GPU's.
#pragma once

#include "plan/host/queue.h"

namespace gemscopy::plan {

#define GEMSCOPY_LIST(X)                                                                                     \
  /* The sizes from which we beat aten. */                                                                   \
  X(least_pinned_bytes, kSize, 1 << 17)                                                                      \
  X(least_pageable_bytes, kSize, 1 << 19)   /* where aten would rearrange or cast */                         \
  X(least_flat_bytes, kSize, 1 << 20)       /* where aten only sends the bytes */                            \
  X(least_one_thread_bytes, kSize, 1 << 22) /* where aten packs just as we do */                             \
  /* When DMA carries pinned bytes. */                                                                       \
  X(shortest_dma_row_bytes, kFixed, 128)                                                                     \
  X(long_dma_call_bytes, kSize, 1 << 22) /* below it, the pauses between calls cost more than a temporary */ \
  /* When the CPU casts to the narrower dtype. */                                                            \
  X(cpu_cast_run_bytes, kFixed, 128)                                                                         \
  X(cpu_cast_saving, kFixed, 4) /* one width over the other, from which it casts even short runs */          \
  /* The pipeline. */                                                                                        \
  X(fewest_chunks, kFixed, 8) /* the first and the last overlap with nothing */                              \
  X(smallest_chunk_bytes, kSize, 1 << 19)                                                                    \
  X(piece_bytes, kSize, 1 << 16) /* what a thread claims at a time */                                        \
  X(bytes_per_thread, kSize, 1 << 17)                                                                        \
  X(long_row_bytes, kFixed, 128)            /* with such rows and no cast... */                              \
  X(row_threads, kFixed, 8)                 /* ...so many threads nearly fill the link... */                 \
  X(more_row_threads_bytes, kSize, 1 << 24) /* ...and from here on, twice as many repay their waking */
GEMSCOPY_THRESHOLDS(HostThresholds, LinkThresholds);
#undef GEMSCOPY_LIST

struct HostJob {
  // What the CPU does with the host's elements on their way through the pinned chunks.
  struct Staging {
    int width;
    bool casts;
    int most_threads;
  };

  HostQueue& queue;
  const HostDeviceCopy& copy;
  int64_t spare_bytes = 0;              // of the GPU's memory, for a temporary
  std::optional<Staging> staging = {};  // without it, the host's memory is pinned and the GPU reaches it in place
  std::span<const Dim> broadcast = {};  // along which the GPU then repeats what it has got

  static constexpr char kName[] = "host";
  using Thresholds = HostThresholds;
  static std::span<const Choice<HostJob>> choices();
  void add_best(const Thresholds& tuned, Plan& plan) const;
  void describe(std::ostream& text) const;
};

// Whether kernels, and not DMA, would carry the bytes of pinned memory.
bool crosses_by_kernels(const HostDeviceCopy& pinned, int64_t spare_bytes, const HostThresholds& tuned);

}  // namespace gemscopy::plan
