// Argument checks that several ops share. None changes anything.
#pragma once

#include <ATen/core/Tensor.h>

namespace gemscopy::ops {

// What aten's copy_ refuses: a destination that repeats elements, partial overlap, shapes that do not broadcast.
void check_copy(const at::Tensor& dst, const at::Tensor& src);
void check_broadcast(const at::Tensor& dst, const at::Tensor& src);
void check_same_length(at::TensorList self, at::TensorList src);

void check_out_count(at::TensorList out, size_t count);
void check_out_dtype(const at::Tensor& out, at::ScalarType dtype);
void check_cast_to_out(const at::Tensor& out, at::ScalarType dtype);
// That `out` can take a result of these sizes on this device, once resized if need be.
void check_out(const at::Tensor& out, at::IntArrayRef sizes, c10::Device device);

// Resizes a checked `out` as aten does, with its warning. Returns whether the shape changed.
bool resize_out(const at::Tensor& out, at::IntArrayRef sizes);

}  // namespace gemscopy::ops
