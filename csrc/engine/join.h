// The list job of tensors that go side by side into one.
#pragma once

#include <ATen/core/Tensor.h>

namespace gemscopy::engine {

// The inputs are Alike and have no obstacle with `out`, which is not empty and shares no storage with them.
// False if a kernel does not load, and then nothing has been written.
bool join_alike(const at::Tensor& out, int64_t dim, at::TensorList inputs);

}  // namespace gemscopy::engine
