// What the Python profiler needs of the library. Not public.
#pragma once

#include "ops/common/observation.h"

#pragma GCC visibility push(default)
namespace gemscopy::dispatch {

// Null ends the observing. Calls that are running may still tell the earlier observer.
void observe(ops::Observer observer);

// Runs `work` so that neither `stats()` nor a profile shows it; with `by_aten`, also on aten's own kernels.
void run_aside(const std::function<void()>& work, bool by_aten);

// See launch/gpu_clock.h.
bool start_gpu_clock();
double read_gpu_clock();
void stop_gpu_clock();

}  // namespace gemscopy::dispatch
#pragma GCC visibility pop
