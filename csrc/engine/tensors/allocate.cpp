#include "engine/tensors/allocate.h"

#include <ATen/EmptyTensor.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/empty_strided.h>
#include <c10/core/DeviceGuard.h>

namespace gemscopy::engine {
namespace {

constexpr c10::DispatchKeySet kCudaKeys(c10::DispatchKey::CUDA);

c10::Allocator* cuda_allocator() { return at::detail::getCUDAHooks().getCUDADeviceAllocator(); }

}  // namespace

at::Tensor allocate(at::IntArrayRef sizes, at::ScalarType dtype, c10::Device device, at::MemoryFormat format) {
  if (!device.is_cuda()) return at::empty(sizes, at::device(device).dtype(dtype), format);
  const c10::DeviceGuard guard(device);
  return at::detail::empty_generic(sizes, cuda_allocator(), kCudaKeys, dtype, format);
}

at::Tensor allocate(at::IntArrayRef sizes, at::IntArrayRef strides, at::ScalarType dtype, c10::Device device) {
  if (!device.is_cuda()) return at::empty_strided(sizes, strides, at::device(device).dtype(dtype));
  const c10::DeviceGuard guard(device);
  return at::detail::empty_strided_generic(sizes, strides, cuda_allocator(), kCudaKeys, dtype);
}

at::Tensor allocate_like(const at::Tensor& like, at::MemoryFormat format, std::optional<at::ScalarType> other_dtype) {
  const at::ScalarType dtype = other_dtype.value_or(like.scalar_type());
  if (format != at::MemoryFormat::Preserve) return allocate(like.sizes(), dtype, like.device(), format);
  if (!like.is_cuda() || !like.is_non_overlapping_and_dense()) return at::empty_like(like, dtype);
  return allocate(like.sizes(), like.strides(), dtype, like.device());
}

}  // namespace gemscopy::engine
