// What the Python profiler needs of the library. Not public.
#pragma once

#include "launch/gpu_clock.h"
#include "ops/common/observation.h"

#pragma GCC visibility push(default)
namespace gemscopy::dispatch {

// Null ends the observing. Calls that are running may still tell the earlier observer.
void observe(ops::Observer observer);

// A hash of all that decides how long such a call takes. Nothing during a graph capture, where a call does not run.
std::optional<size_t> kind_of_call(const c10::OperatorHandle& op, const torch::jit::Stack& arguments);

// Runs `work` so that neither `stats()` nor a profile shows it; with `by_aten`, also on aten's own kernels.
void run_aside(const std::function<void()>& work, bool by_aten);

// See launch/gpu_clock.h.
bool start_gpu_clock();
launch::GpuSeconds read_gpu_clock();
void stop_gpu_clock();

}  // namespace gemscopy::dispatch
#pragma GCC visibility pop
