// What runs the plans for a device: a GPU, with torch's streams and errors, or nothing.
#pragma once

#include <ATen/core/Tensor.h>

#include <functional>

#include "engine/stats.h"
#include "launch/driver.h"
#include "plan/plan.h"
#include "plan/thresholds.h"

namespace gemscopy::engine {

class Link;

struct Machine {
  Obstacle obstacle;
  plan::Thresholds thresholds;
  bool saturates_e4m3;
  // Returns an obstacle if a kernel does not load, and then nothing has been written.
  std::function<Obstacle(const plan::Plan&)> launch;
  std::shared_ptr<Link> link;

  // Launches on the current stream, and counts. The machine must have no obstacle.
  Obstacle run(const plan::Plan& plan) const;
};

// For a job that only the override asks for.
inline void launch_or_decline(const Machine& machine, const plan::Plan& plan) {
  if (const Obstacle obstacle = machine.run(plan)) throw Declined{*obstacle};
}

// What a GPU's machine needs from torch.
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

Machine machine_on_gpu(const launch::Driver* driver, int ordinal, Runtime runtime);
const Machine& real_machine_of(c10::Device device);

// `real_machine_of` and `is_cpu`, unless seam.h has put others in their place.
extern const Machine& (*machine_of)(c10::Device device);
extern bool (*is_on_host)(const at::Tensor& tensor);

}  // namespace gemscopy::engine
