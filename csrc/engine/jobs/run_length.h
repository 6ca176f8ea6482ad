// The run-length job, for a tensor.
#pragma once

#include <ATen/core/Tensor.h>

namespace gemscopy::engine {

// Whether our kernels take less time than aten's where the total is given. Without one, we save a wait.
bool repeating_pays(const at::Tensor& counts, int64_t total);

// Whether each slice along the first dimension is one aligned word.
bool has_word_rows(const at::Tensor& tensor);

// A new tensor that has each of the `rows`, which are words, as often as `counts` says; or without them, each index of
// `counts`. That is a vector of int32 or int64 that is not empty and has no obstacle. Without a `total`, this waits for
// the GPU and declines a negative count. With one, a negative count or another sum is an assert on the GPU.
at::Tensor repeat(const at::Tensor* rows, const at::Tensor& counts, std::optional<int64_t> total);

}  // namespace gemscopy::engine
