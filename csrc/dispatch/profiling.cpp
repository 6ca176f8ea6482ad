#include "dispatch/profiling.h"

#include "launch/gpu_clock.h"

namespace gemscopy::dispatch {

void run_aside(const std::function<void()>& work, bool by_aten) {
  const engine::KeptStats kept;
  std::optional<engine::ByAten> aten_only;
  if (by_aten) aten_only.emplace();
  work();
}

bool start_gpu_clock() { return launch::start_gpu_clock(); }
double stop_gpu_clock() { return launch::stop_gpu_clock(); }

}  // namespace gemscopy::dispatch
