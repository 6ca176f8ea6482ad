// The move job between the host and a GPU. See Note [aten on the link].
#pragma once

#include "engine/host_copier.h"
#include "engine/host_pair.h"

namespace gemscopy::engine {

class HostMove {
 public:
  // A named op reads pinned memory in stream order, even where that takes a wait that aten does not make.
  enum Caller { kNamedOp, kOverride };

  // Chooses a way, and moves nothing. The operands must cross the link, and `src` broadcast to `dst`.
  HostMove(const Operand& dst, const Operand& src, bool non_blocking, Caller caller);
  HostMove(const HostMove&) = delete;

  Obstacle obstacle() const { return obstacle_; }
  const char* describe() const;

  // Needs no obstacle, but may meet one. Then aten must do the whole copy.
  Obstacle run();

  // If aten is to do the copy and would read pinned memory on the CPU at once, waits for the stream's earlier work.
  void keep_aten_in_stream_order() const;

 private:
  enum Way { kInPlace, kInChunks, kAsFill };

  Obstacle choose();
  bool packs_as_aten_does() const;
  Obstacle choose_staging();
  at::ScalarType staged_dtype() const;
  HostCopier copier() const;
  void fill() const;

  const Operand dst_, src_;
  const HostPair pair_;
  const Caller caller_;
  const Machine& machine_ = machine_of(pair_.gpu.base.device());
  std::optional<layout::Crossing> crossing_;  // of the source's distinct elements
  layout::Dims broadcast_;
  int64_t spare_bytes_ = 0;  // of the GPU's memory
  Launches launches_ = Launches::kNone;
  int threads_ = 1;
  Way way_ = kInChunks;
  Obstacle obstacle_ = choose();
};

}  // namespace gemscopy::engine
