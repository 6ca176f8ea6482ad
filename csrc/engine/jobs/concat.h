// The concat job, for tensors.
#pragma once

#include <ATen/core/Tensor.h>

namespace gemscopy::engine {

// The inputs are all SameKindAs the first and have no obstacle with `out`, which is not empty and shares no storage
// with them.
void run_concat(const at::Tensor& out, int64_t dim, at::TensorList inputs);

}  // namespace gemscopy::engine
