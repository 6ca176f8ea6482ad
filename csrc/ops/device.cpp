#include "ops/device.h"

#include <ATen/EmptyTensor.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <c10/core/DeviceGuard.h>

#include "ops/test_hooks.h"

namespace gemscopy::ops {
namespace {

constexpr c10::DispatchKeySet kCudaKeys(c10::DispatchKey::CUDA);

c10::Allocator* cuda_allocator() { return at::detail::getCUDAHooks().getCUDADeviceAllocator(); }

// Null where launches go to the test interpreter, or nowhere.
launch::Gpu* gpu_of(c10::Device device) {
  if (device.is_cuda()) return &launch::Gpu::at(device.index());
  return device.is_cpu() && test_hooks.cpu_as_gpu ? &launch::Gpu::at(*test_hooks.cpu_as_gpu) : nullptr;
}

}  // namespace

TestHooks test_hooks;

Obstacle device_obstacle(c10::Device device) {
  const launch::Gpu* gpu = gpu_of(device);
  if (gpu == nullptr) return device.is_cpu() && test_hooks.interpreter ? Obstacle() : Reason::kNotCuda;
  switch (gpu->status()) {
    case launch::Status::kNoDriver:
      return Reason::kNoDriver;
    case launch::Status::kDriverTooOld:
      return Reason::kDriverTooOld;
    case launch::Status::kNoCode:
      return Reason::kNoCode;
    case launch::Status::kReady:
      break;
  }
  return std::nullopt;
}

StreamSink::StreamSink(c10::Device device) : gpu_(gpu_of(device)) {
  if (device.is_cuda()) stream_ = c10::impl::getDeviceGuardImpl(c10::kCUDA)->getStream(device).native_handle();
}

void StreamSink::launch(const plan::Launch& launch) {
  if (gpu_ != nullptr) {
    gpu_->launch(launch, stream_);
  } else {
    test_hooks.interpreter(launch);
  }
  count_launch(launch.variant);
}

void warn_of_load_failure(const launch::LoadError& error) { TORCH_WARN_ONCE(error.what(), ". Falling back to aten."); }

at::Tensor allocate(at::IntArrayRef sizes, at::ScalarType dtype, c10::Device device, at::MemoryFormat format) {
  if (!device.is_cuda()) return at::empty(sizes, at::device(device).dtype(dtype), format);
  const c10::DeviceGuard guard(device);
  return at::detail::empty_generic(sizes, cuda_allocator(), kCudaKeys, dtype, format);
}

at::Tensor allocate_like(const at::Tensor& like, at::MemoryFormat format, std::optional<at::ScalarType> other_dtype) {
  const at::ScalarType dtype = other_dtype.value_or(like.scalar_type());
  if (format != at::MemoryFormat::Preserve) return allocate(like.sizes(), dtype, like.device(), format);
  if (!like.is_cuda() || !like.is_non_overlapping_and_dense()) return at::empty_like(like, dtype);
  const c10::DeviceGuard guard(like.device());
  return at::detail::empty_strided_generic(like.sizes(), like.strides(), cuda_allocator(), kCudaKeys, dtype);
}

}  // namespace gemscopy::ops
