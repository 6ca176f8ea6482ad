// The windows job: a new dense tensor of the windows that slide over the last two dimensions of a source.
#pragma once

#include "engine/operand.h"
#include "engine/stats.h"
#include "layout/windows.h"

namespace gemscopy::engine {

using layout::Slide;

class WindowsJob {
 public:
  // The source has no obstacle to a copy, and at least one window fits. The slides need no source strides.
  WindowsJob(const at::Tensor& src, const Slide& x, const Slide& y);

  Obstacle obstacle() const { return obstacle_; }
  // Throws Declined if a kernel does not load.
  at::Tensor run(at::IntArrayRef result_sizes) const;

 private:
  const at::Tensor& src_;
  layout::Windows windows_;  // without addresses
  bool has_temporary_ = false, is_move_;
  Obstacle obstacle_;
};

}  // namespace gemscopy::engine
