// The windows job, for a tensor. It makes a new contiguous one.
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

  at::Tensor run(at::IntArrayRef result_sizes) const {
    at::Tensor result = allocate(result_sizes, src.scalar_type(), src.device());
    run_job(src.device(), job(reinterpret_cast<uint64_t>(result.mutable_data_ptr())));
    return result;
  }
};

}  // namespace gemscopy::engine
