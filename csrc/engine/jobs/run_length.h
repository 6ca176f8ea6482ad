// The run-length job, for a tensor.
#pragma once

#include <ATen/core/Tensor.h>

namespace gemscopy::engine {

// Whether our kernels take less time than aten's where the total is given. Without one, we save a wait.
bool repeating_pays(const at::Tensor& counts, int64_t total);

// A new vector that has each index of `counts` as often as that says. `counts` is a vector of int32 or int64 that is
// not empty and has no obstacle. Without a `total`, this waits for the GPU and declines a negative count. With one, a
// negative count or another sum is an assert on the GPU.
at::Tensor repeat_indices(const at::Tensor& counts, std::optional<int64_t> total);

}  // namespace gemscopy::engine
