// The windows job, for a tensor. Its result is contiguous, and starts on a vector.
#pragma once

#include "engine/runtime/run.h"
#include "engine/tensors/operand.h"

namespace gemscopy::engine {

using layout::Slide;

// The source has no obstacle to a copy, and at least one window fits. The slides need no source strides.
struct WindowsBuilder {
  const at::Tensor& src;
  Slide x, y;

  plan::WindowsJob job(uint64_t dst) const { return {dst, Operand(src).to_read(), x, y}; }
  Obstacle obstacle() const { return job(0).obstacle(executor_of(src.device()).tuning.windows); }

  void write(const at::Tensor& dst) const {
    run_job(src.device(), job(reinterpret_cast<uint64_t>(dst.mutable_data_ptr())));
  }
};

}  // namespace gemscopy::engine
