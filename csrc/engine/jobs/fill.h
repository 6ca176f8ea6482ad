// The fill job, for a view of a tensor.
#pragma once

#include "engine/tensors/operand.h"
#include "plan/arguments.h"

namespace gemscopy::engine {

// `dst` must have no obstacle to a copy.
void run_fill(const Operand& dst, const plan::ElementBytes& element);

// A number in the host's memory, cast by the CPU.
plan::ElementBytes host_element_as(const Operand& scalar, at::ScalarType dtype);

}  // namespace gemscopy::engine
