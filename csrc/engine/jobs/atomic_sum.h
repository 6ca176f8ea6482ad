// The atomic sum job, for tensors.
#pragma once

#include "engine/jobs/indexed.h"
#include "engine/runtime/declined.h"

namespace gemscopy::engine {

// Why aten should make this sum. `indexed` has one key, and the dtype a `summed_element`. `is_by_element` says that
// aten would run scatter_add's kernel.
Obstacle atomic_sum_obstacle(const IndexedBuilder& indexed, const Operand& table, const at::Tensor& src,
                             bool is_by_element);

// Adds `src`, times any `alpha`, where `indexed` would write it. The sum has no obstacle.
void run_atomic_sum(const IndexedBuilder& indexed, const at::Tensor& table, const at::Tensor& src,
                    const std::optional<plan::ElementBytes>& alpha, IndexedBuilder::FirstWrite first_write);

}  // namespace gemscopy::engine
