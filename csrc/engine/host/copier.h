// The host job, for two operands. See Note [aten on the link].
#pragma once

#include "engine/host/pair.h"
#include "engine/host/queues.h"

namespace gemscopy::engine {

class HostCopier {
 public:
  // A named op reads pinned memory in stream order, even where that takes a wait that aten does not make.
  enum Caller { kNamedOp, kOverride };

  // Chooses a way, and copies nothing. The operands must cross the link, and `src` broadcast to `dst`.
  HostCopier(const Operand& dst, const Operand& src, bool non_blocking, Caller caller);
  HostCopier(const HostCopier&) = delete;

  Obstacle obstacle() const { return obstacle_; }
  // These need no obstacle.
  std::string explain() const;
  void run() const;

  // If aten is to do the copy and would read pinned memory on the CPU at once, waits for the stream's earlier work.
  void keep_aten_in_stream_order() const;

 private:
  enum Way { kInPlace, kInChunks, kAsFill };

  Obstacle choose_way();
  bool packs_as_aten_does() const;
  Obstacle choose_staging();
  at::ScalarType staged_dtype() const;
  void add_job(plan::HostQueue& queue, plan::Plan& plan) const;

  const Operand dst_, src_;
  const HostPair pair_;
  const Caller caller_;
  const Executor& executor_ = executor_of(pair_.gpu.base.device());
  std::optional<layout::HostDeviceCopy> copy_;  // of the source's distinct elements
  layout::Dims broadcast_;
  int64_t spare_bytes_ = 0;  // of the GPU's memory
  Launches launches_ = Launches::kNone;
  int threads_ = 1;
  Way way_ = kInChunks;
  Obstacle obstacle_ = choose_way();
};

}  // namespace gemscopy::engine
