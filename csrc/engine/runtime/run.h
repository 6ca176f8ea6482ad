// Takes any job from its description to its launches.
#pragma once

#include "engine/runtime/executor.h"
#include "engine/tensors/allocate.h"

namespace gemscopy::engine {

// A plan for a device. Its temporaries come from torch's allocator, and go back to it when this ends.
class DevicePlan : public plan::Plan {
 public:
  DevicePlan(const Executor& executor, c10::Device device)
      : Plan(
            executor.tuning, [this](int64_t bytes) { return allocate_temporary(bytes); }, executor.observer != nullptr),
        device_(device) {}

 private:
  uint64_t allocate_temporary(int64_t bytes) {
    return reinterpret_cast<uint64_t>(
        temporaries_.emplace_back(allocate({bytes}, at::kByte, device_)).const_data_ptr());
  }

  c10::Device device_;
  c10::SmallVector<at::Tensor, 1> temporaries_;
};

// The device must have no obstacle. See Note [Declining]: `first_write` runs once the job cannot be declined any more.
void run_job(c10::Device device, const auto& job, c10::function_ref<void()> first_write = {}) {
  const Executor& executor = executor_of(device);
  DevicePlan plan(executor, device);
  plan.add(job);
  executor.prepare(plan);
  if (first_write) first_write();
  executor.launch_and_count(plan);
}

}  // namespace gemscopy::engine
