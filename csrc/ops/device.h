// Connects torch's devices, streams and allocators to the launcher.
#pragma once

#include <ATen/core/Tensor.h>

#include "launch/gpu.h"
#include "ops/stats.h"

namespace gemscopy::ops {

Obstacle device_obstacle(c10::Device device);

// Launches on the device's current stream. The device must have no obstacle.
class StreamSink final : public plan::Sink {
 public:
  explicit StreamSink(c10::Device device);
  void launch(const plan::Launch& launch) override;

  bool only_loads = false;

 private:
  launch::Gpu* gpu_ = nullptr;  // null under the test interpreter
  std::optional<launch::Gpu::Scope> scope_;
  void* stream_ = nullptr;
};

// Raises torch's AcceleratorError, unless all that failed was the loading of a kernel.
void raise_or_warn(const launch::DriverError& error, c10::Device device);

// Runs `plan` against the device's stream. If a kernel does not load, the caller redoes the whole job by fallback.
// So a job that cannot be done twice `loads_first`.
template <class Plan>
Obstacle launch_on(c10::Device device, const Plan& plan, bool loads_first = false) {
  try {
    StreamSink sink(device);
    if (loads_first) {
      sink.only_loads = true;
      plan(sink);
      sink.only_loads = false;
    }
    plan(sink);
    return std::nullopt;
  } catch (const launch::DriverError& error) {
    raise_or_warn(error, device);
    return Reason::kLoadFailed;
  }
}

// Uninitialised tensors, without the dispatcher's cost where the device is a GPU.
at::Tensor allocate(at::IntArrayRef sizes, at::ScalarType dtype, c10::Device device,
                    at::MemoryFormat format = at::MemoryFormat::Contiguous);
at::Tensor allocate_like(const at::Tensor& like, at::MemoryFormat format,
                         std::optional<at::ScalarType> other_dtype = {});

}  // namespace gemscopy::ops
