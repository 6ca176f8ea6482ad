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

const c10::impl::DeviceGuardImplInterface* cuda() { return c10::impl::getDeviceGuardImpl(c10::kCUDA); }

bool is_threads_own_gpu(int ordinal) { return ordinal == (test_hooks.cpu_as_gpu ? 0 : cuda()->getDevice().index()); }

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
  if (gpu_ != nullptr) scope_.emplace(*gpu_, is_threads_own_gpu);
  if (device.is_cuda()) stream_ = cuda()->getStream(device).native_handle();
}

void StreamSink::launch(const plan::Launch& launch) {
  if (only_loads) {
    if (gpu_ != nullptr) gpu_->load(launch.variant);
    return;
  }
  if (gpu_ != nullptr) {
    gpu_->launch(launch, stream_);
  } else {
    test_hooks.interpreter(launch);
  }
  count_launch(launch.variant);
}

void raise_or_warn(const launch::DriverError& error, c10::Device device) {
  // Any call into a broken context fails, so this one raises in torch's own words.
  if (error.is_fatal() && device.is_cuda()) cuda()->queryStream(cuda()->getStream(device));
  if (dynamic_cast<const launch::LoadError*>(&error) == nullptr) {
    throw c10::AcceleratorError({__func__, __FILE__, __LINE__}, error.code, error.what());
  }
  TORCH_WARN_ONCE(error.what(), ". Falling back to aten.");
}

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
