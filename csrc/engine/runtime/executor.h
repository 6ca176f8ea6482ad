// An executor runs the plans of one device: on its GPU, with torch's current stream and torch's errors. That of any
// other device has an obstacle, and runs nothing.
#pragma once

#include <ATen/core/Tensor.h>
#include <torch/headeronly/version.h>

#include "engine/runtime/stats.h"
#include "launch/driver.h"
#include "plan/tuning.h"

namespace gemscopy::engine {

class Link;

struct Executor {
  Obstacle obstacle;
  plan::Tuning tuning;
  bool saturates_e4m3;
  // The first throws Declined unless all of the plan's kernels load.
  std::function<void(const plan::Plan&)> load, launch;
  std::shared_ptr<Link> link;
  // Only testing.h sets these. The observer gets each plan, explained, before it runs. A dry run ends there.
  std::function<void(const plan::Plan&)> observer;
  bool is_dry_run = false;
  // 211 for torch 2.11, whose kernels the override then follows.
  int torch_version = 100 * TORCH_VERSION_MAJOR + TORCH_VERSION_MINOR;

  // Once this has returned, the plan cannot be declined any more.
  void prepare(const plan::Plan& plan) const;
  void launch_and_count(const plan::Plan& plan) const;
};

// What a GPU's executor needs from torch.
struct Runtime {
  void* (*current_stream)(int ordinal);
  bool (*is_threads_own)(int ordinal);
  void (*raise_if_broken)(int ordinal);
  void (*synchronize)(int ordinal);
  c10::DataPtr (*allocate_pinned)(int ordinal, size_t bytes);
  // Tells torch's pinned allocator that the current stream uses a block, if that is one of its own.
  void (*record_pinned_use)(int ordinal, const c10::DataPtr& block);
};

[[noreturn]] void raise_as_torch(const launch::DriverError& error, int ordinal, const Runtime& runtime);

Executor executor_on_gpu(const launch::Driver* driver, int ordinal, Runtime runtime);
const Executor& real_executor_of(c10::Device device);

// `real_executor_of` and `is_cpu`, unless testing.h has put others in their place.
extern const Executor& (*executor_of)(c10::Device device);
extern bool (*is_on_host)(const at::Tensor& tensor);

}  // namespace gemscopy::engine
