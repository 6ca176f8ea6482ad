// Checks, resizes and writes the `out` of an out= form.
#pragma once

#include "ops/common/names.h"

namespace gemscopy::ops {

void check_out_dtype(const Tensor& out, at::ScalarType dtype);
// That `out` can take a result of these sizes on this device, once resized if need be.
void check_out(const Tensor& out, at::IntArrayRef sizes, c10::Device device);

// Resizes a checked `out` as aten does, with its warning. Returns whether the shape changed.
bool resize_out(const Tensor& out, at::IntArrayRef sizes);

// Checks and resizes `out` for a result with the sizes, dtype and device of `like`.
Tensor& prepare_out(Tensor& out, const Operand& like);

// Note [Functional twins]
// Under functionalization, an op that writes computes its result with its functional twin, then hands that to aten's
// copy_, which is recorded as a write without moving data.
Tensor& assign_out(Tensor& out, const Tensor& result);

}  // namespace gemscopy::ops
