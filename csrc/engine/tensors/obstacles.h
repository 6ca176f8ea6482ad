// What keeps a copy between two tensors from our kernels.
#pragma once

#include "engine/runtime/executor.h"

namespace gemscopy::engine {

// Whether one is in the host's memory and the other in a GPU's.
bool crosses_link(const at::Tensor& dst, const at::Tensor& src);

// Obstacles that the tensors' dtypes and bits raise, wherever they are.
Obstacle element_obstacle(const at::Tensor& dst, const at::Tensor& src);
Obstacle copy_obstacle(const at::Tensor& dst, const at::Tensor& src);
// The same for a copy job alone, which can also resolve most conj and neg bits, since they only flip signs.
Obstacle lazy_copy_obstacle(const at::Tensor& dst, const at::Tensor& src);

// The tensors must have no element obstacle, or else none to a lazy copy.
layout::Casting casting_between(const at::Tensor& dst, const at::Tensor& src, const Executor& executor);

}  // namespace gemscopy::engine
