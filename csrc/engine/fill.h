// The fill job: one value into a view, on our kernels or by a counted fallback.
#pragma once

#include "engine/operand.h"
#include "engine/stats.h"
#include "plan/planner.h"

namespace gemscopy::engine {

Obstacle fill_obstacle(const at::Tensor& dst);

// Checks that the dtype can hold `value` before it writes.
void write_value(const Operand& dst, const at::Scalar& value);
void write_zeros(const Operand& dst);

// A number in the host's memory, cast by the CPU.
plan::ElementBytes host_element_as(const Operand& scalar, at::ScalarType dtype);

// `dst` must have no obstacle. Returns one if a kernel does not load.
Obstacle launch_fill(const Operand& dst, const plan::ElementBytes& element);

}  // namespace gemscopy::engine
