// The ops' kernels for dense tensors, below autograd. Their arguments follow the schemas in library.cpp.
#pragma once

#include <ATen/core/IListRef.h>
#include <ATen/core/Tensor.h>

namespace gemscopy::ops::kernel {

using at::Tensor;
using OptionalSymInt = std::optional<c10::SymInt>;

// copy.cpp
Tensor& copy_(Tensor& self, const Tensor& src, bool non_blocking);
Tensor copy(const Tensor& self, const Tensor& src, bool non_blocking);
Tensor clone(const Tensor& self, std::optional<at::MemoryFormat> memory_format);
Tensor lift_fresh_copy(const Tensor& self);
Tensor& lift_fresh_copy_out(const Tensor& self, Tensor& out);
Tensor as_strided_copy(const Tensor& self, c10::SymIntArrayRef size, c10::SymIntArrayRef stride, OptionalSymInt offset);
Tensor& as_strided_copy_out(const Tensor& self, c10::SymIntArrayRef size, c10::SymIntArrayRef stride,
                            OptionalSymInt offset, Tensor& out);

// foreach.cpp
void foreach_copy_(at::TensorList self, at::TensorList src, bool non_blocking);

// fill.cpp
Tensor zero(const Tensor& self);
Tensor& zero_out(const Tensor& self, Tensor& out);
Tensor& zero_(Tensor& self);
Tensor fill(const Tensor& self, const at::Scalar& value);
Tensor& fill_(Tensor& self, const at::Scalar& value);

// split.cpp
std::vector<Tensor> split(const Tensor& self, c10::SymIntArrayRef split_sizes, int64_t dim);
void split_out(const Tensor& self, c10::SymIntArrayRef split_sizes, int64_t dim, at::TensorList out);

// cat.cpp
Tensor cat(at::TensorList tensors, int64_t dim);
Tensor& cat_out(at::TensorList tensors, int64_t dim, Tensor& out);

}  // namespace gemscopy::ops::kernel
