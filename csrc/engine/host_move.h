// The move job between the host and a GPU. See Note [aten on the link].
#pragma once

#include "engine/host_pair.h"

namespace gemscopy::engine {

class HostMove {
 public:
  // Chooses a way, and moves nothing. The operands must cross the link, and `src` broadcast to `dst`.
  HostMove(const Operand& dst, const Operand& src, bool non_blocking);
  HostMove(const HostMove&) = delete;

  Obstacle obstacle() const { return obstacle_; }
  const char* describe() const;

  // Needs no obstacle, but may meet one. Then aten must do the whole copy.
  Obstacle run();

 private:
  enum Way { kInPlace, kInChunks, kAsFill };

  Obstacle choose();
  bool packs_as_aten_does() const;
  Obstacle choose_for_pageable();
  at::ScalarType wire_dtype() const;
  void fill() const;

  const Operand dst_, src_;
  const HostPair pair_;
  const Machine& machine_ = machine_of(pair_.gpu.base.device());
  std::optional<layout::Crossing> crossing_;  // of the source's distinct elements
  layout::Dims broadcast_;
  Way way_ = kInChunks;
  Obstacle obstacle_ = choose();
};

}  // namespace gemscopy::engine
