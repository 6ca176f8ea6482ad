// aten ops that are several copies and fills, which the override serves whole.
#pragma once

#include <ATen/core/Tensor.h>

namespace gemscopy::ops {

// Whether the arguments are valid, and plain enough for the function below. aten reports the invalid ones.
bool is_plain_pad(const at::Tensor& self, at::IntArrayRef pad);
// Writes each element once, where aten fills the whole result and then copies over it.
at::Tensor constant_pad(const at::Tensor& self, at::IntArrayRef pad, const at::Scalar& value);

bool is_plain_roll(const at::Tensor& self, at::IntArrayRef shifts, at::IntArrayRef dims);
// Rolls every dimension in one pass, where aten takes a pass for each.
at::Tensor roll(const at::Tensor& self, at::IntArrayRef shifts, at::IntArrayRef dims);

}  // namespace gemscopy::ops
