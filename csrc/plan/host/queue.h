// What carries out the steps of a copy between the host and a GPU.
//
// Note [Rehearsal]
// Such a copy is not planned to its end first: each step is queued at once, and the next is planned while it travels.
// So that no kernel can fail to load halfway, the job is first planned on a queue that does nothing, unless all kernels
// are known to be loaded. That rehearsal is also the plan that is explained.
#pragma once

#include "layout/host_device_copy.h"
#include "plan/job.h"

namespace gemscopy::plan {

// How the pipeline of pinned chunks takes a copy. See Note [Pipeline].
struct Chunking {
  // The elements in the chunks. Of the casts to and from them, one is the CPU's and one the GPU's.
  int width;
  Casting cpu_casting, gpu_casting;
  int64_t chunk_bytes, piece_bytes;  // at most
  int threads;
};

class HostQueue {
 public:
  using ChunkPlanner = std::function<void(const HostDeviceCopy& pinned)>;

  // Those launches of the plan that have not been queued.
  virtual void launch(Plan& plan) = 0;
  // False if the driver refuses its arguments.
  virtual bool copy(const DmaCopy& copy) = 0;
  virtual void copy(const FlatCopies& copies) = 0;
  virtual void stage(const HostDeviceCopy& copy, const Chunking& chunking, const ChunkPlanner& add_chunk) = 0;

 protected:
  ~HostQueue() = default;
};

// What a single copy and a list both need to know of the link.
#define GEMSCOPY_LIST(X)                                                                            \
  X(link_slowness, kFixed, 64)        /* beside the GPU's own memory */                             \
  X(turn_bytes, kSize, 1 << 21)       /* see Note [Turns] */                                        \
  X(long_dma_row_bytes, kFixed, 4096) /* DMA is at full speed on these, however they are aligned */ \
  X(dma_call_bytes, kSize, 1 << 18)   /* a smaller call takes longer to issue than to run */        \
  X(shortest_host_write_bytes, kFixed, 32)                                                          \
  X(waiting_upload_bytes, kSize, 1 << 21) /* beyond it, the driver too waits for the stream */
GEMSCOPY_THRESHOLDS(LinkThresholds);
#undef GEMSCOPY_LIST

// Whether the GPU would write such short runs that the CPU should scatter them.
inline bool scatters_on_host(const HostDeviceCopy& pinned, const LinkThresholds& tuned) {
  return !pinned.is_upload &&
         pinned.host_run() < std::min<double>(tuned.shortest_host_write_bytes, pinned.host_bytes());
}

}  // namespace gemscopy::plan
