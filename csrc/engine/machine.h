// What runs the plans for a device: a GPU, with torch's streams and errors, or nothing.
#pragma once

#include <c10/core/Device.h>

#include <functional>

#include "engine/stats.h"
#include "plan/plan.h"
#include "plan/thresholds.h"

namespace gemscopy::engine {

struct Machine {
  Obstacle obstacle;
  plan::Thresholds thresholds;
  bool saturates_e4m3;
  // Returns an obstacle if a kernel does not load, and then nothing has been written.
  std::function<Obstacle(const plan::Plan&)> launch;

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
};

Machine machine_on_gpu(int ordinal, Runtime runtime);
const Machine& real_machine_of(c10::Device device);

// `real_machine_of`, unless seam.h has put another in its place.
extern const Machine& (*machine_of)(c10::Device device);

}  // namespace gemscopy::engine
