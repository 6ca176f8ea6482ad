// Uninitialised tensors, without the dispatcher's cost where the device is a GPU.
#pragma once

#include <ATen/core/Tensor.h>

namespace gemscopy::engine {

at::Tensor allocate(at::IntArrayRef sizes, at::ScalarType dtype, c10::Device device,
                    at::MemoryFormat format = at::MemoryFormat::Contiguous);
at::Tensor allocate(at::IntArrayRef sizes, at::IntArrayRef strides, at::ScalarType dtype, c10::Device device);
at::Tensor allocate_like(const at::Tensor& like, at::MemoryFormat format = at::MemoryFormat::Preserve,
                         std::optional<at::ScalarType> other_dtype = {});

}  // namespace gemscopy::engine
