#include "dispatch/profiling.h"

#include "launch/gpu_clock.h"

namespace gemscopy::dispatch {

void observe(ops::Observer observer) { ops::current_observer = observer; }

void run_aside(const std::function<void()>& work, bool by_aten) {
  const engine::Uncounted aside;
  std::optional<engine::ByAten> aten_only;
  if (by_aten) aten_only.emplace();
  work();
}

bool start_gpu_clock() { return launch::start_gpu_clock(); }
double read_gpu_clock() { return launch::read_gpu_clock(); }
void stop_gpu_clock() { launch::stop_gpu_clock(); }

}  // namespace gemscopy::dispatch
