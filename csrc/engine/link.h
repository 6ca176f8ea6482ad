// A GPU's link to the host, on torch's current stream and with torch's errors. Safe from any thread.
#pragma once

#include <c10/core/Storage.h>

#include <list>
#include <mutex>

#include "engine/machine.h"
#include "engine/staging.h"
#include "launch/gpu.h"

namespace gemscopy::engine {

class Link {
 public:
  Link(std::shared_ptr<launch::Gpu> gpu, Runtime runtime) : gpu_(std::move(gpu)), runtime_(runtime) {}

  launch::HostMemory host_memory_at(uint64_t address) const;
  bool is_capturing() const;
  // Whether a wait after an upload of so many bytes would hold up the host where aten does not: the driver takes a
  // small one without waiting for the stream. Not during capture.
  bool would_wait_longer(int64_t bytes, const plan::Thresholds& tuned) const;
  // Queues and counts it. False if the driver refuses its arguments.
  bool queue(const layout::EngineCopy& copy) const;

  launch::Mark mark() const;
  void wait_for(const launch::Mark& mark) const;
  // These wait for the stream. The second does so as a blocking copy must: torch's sync debug mode warns, or raises.
  void wait() const { wait_for(mark()); }
  void synchronize() const { runtime_.synchronize(gpu_->ordinal()); }

  // Null if no staging can be had.
  Staging::Lease lease_staging();

  // Keeps pinned memory from being reused until the stream's work so far has ended.
  void keep(c10::ArrayRef<c10::Storage> storages);
  // Lets go of what no copy uses any more.
  void release_kept();

 private:
  struct Kept {
    launch::Mark until;
    std::vector<c10::Storage> storages;
  };

  void* stream() const { return runtime_.current_stream(gpu_->ordinal()); }
  auto in_context(const auto& call) const;

  std::shared_ptr<launch::Gpu> gpu_;
  Runtime runtime_;
  Staging staging_;
  std::mutex keeping_;
  std::list<Kept> kept_;
};

}  // namespace gemscopy::engine
