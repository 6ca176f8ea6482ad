// The windows job: a new dense tensor of the windows that slide over the last two dimensions of a source.
#pragma once

#include "engine/operand.h"
#include "layout/windows.h"

namespace gemscopy::engine {

using layout::Slide;

// The source has no obstacle to a copy, and at least one window fits. The slides need no source strides.
// Throws Declined if a plane is too large for a launch, if aten is faster, or if a kernel does not load.
at::Tensor copy_windows(const at::Tensor& src, Slide x, Slide y, at::IntArrayRef result_sizes);

}  // namespace gemscopy::engine
