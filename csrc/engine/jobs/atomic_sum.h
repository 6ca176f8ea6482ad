// The atomic sum job, for tensors.
#pragma once

#include "engine/jobs/indexed.h"

namespace gemscopy::engine {

// Adds `src`, times any `alpha`, where `indexed` would write it. That has one key, and the dtype a `summed_element`.
void run_atomic_sum(const IndexedBuilder& indexed, const at::Tensor& table, const at::Tensor& src,
                    const std::optional<plan::ElementBytes>& alpha, IndexedBuilder::FirstWrite first_write);

}  // namespace gemscopy::engine
