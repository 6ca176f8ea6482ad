// A GPU's link to the host, on torch's current stream and with torch's errors. Safe from any thread.
#pragma once

#include <c10/core/Storage.h>

#include "engine/runtime/executor.h"
#include "launch/gpu.h"
#include "launch/pipeline.h"

namespace gemscopy::engine {

class Link {
 public:
  Link(std::shared_ptr<launch::Gpu> gpu, Runtime runtime) : gpu_(std::move(gpu)), runtime_(runtime) {}

  const launch::Gpu& gpu() const { return *gpu_; }
  launch::HostMemory host_memory_at(uint64_t address, bool is_written) const;
  bool is_on_default_stream() const { return stream() == nullptr; }
  bool is_capturing() const;
  // Whether a wait in an upload of so many bytes would hold up the host where aten does not: the driver takes a
  // small one without waiting for the stream. Not during capture.
  bool would_wait_longer(int64_t bytes, const plan::LinkThresholds& tuned) const;

  // Runs `copy` between the waits of a blocking call. On any failure it waits too, since the
  // GPU may still be using the host's memory. Nothing that `copy` allocates or waits for spoils another thread's
  // capture.
  void run(bool non_blocking, c10::function_ref<void()> copy) const;
  // Lends `use` the staging for a pipeline, out of torch's cache of pinned memory. Throws Declined if none can be had.
  void with_staging(c10::function_ref<void(uint64_t address)> use) const;

  // Lends `launch` pinned memory for its kernels to write, waits for them as aten would, and copies that out. Throws
  // Declined if none can be had.
  void fetch(std::span<int64_t> numbers, c10::function_ref<void(uint64_t address)> launch) const;

  // These queue and count. False if the driver refuses its arguments.
  bool queue(const layout::DmaCopy& copy) const;
  void queue(const layout::FlatCopies& copies) const;
  void run(const launch::Pipeline& pipeline, const layout::HostDeviceCopy& copy) const;
  // For the stream.
  void wait() const;
  // The same by torch, whose sync debug mode then warns or raises.
  void synchronize() const { runtime_.synchronize(gpu_->ordinal()); }

  // Keeps a block of torch's pinned allocator from being reused until the stream's work so far has ended. As with aten,
  // any other memory is the program's to keep.
  void record_use(const c10::Storage& storage) const {
    runtime_.record_pinned_use(gpu_->ordinal(), storage.data_ptr());
  }

 private:
  static constexpr int kMostStagings = 4;

  void* stream() const { return runtime_.current_stream(gpu_->ordinal()); }
  auto in_context(const auto& call) const;
  c10::DataPtr allocate_staging(size_t bytes) const;

  std::shared_ptr<launch::Gpu> gpu_;
  Runtime runtime_;
  mutable std::atomic<int> stagings_ = 0;
};

// Note [Waits]
// aten waits for the stream to upload or fetch a single number. We need not, but a program may lean on that wait
// without knowing it, as by reading a download that it started earlier. So we make it too, except during a graph
// capture, where aten would fail.
bool is_capturing(c10::Device device);
void wait_as_aten_does(c10::Device device);

// The sum of the numbers that `launch` has kernels write at an address, or -1 if one is negative. It waits for them.
int64_t fetch_sum(c10::Device device, int64_t count, c10::function_ref<void(uint64_t address)> launch);

}  // namespace gemscopy::engine
