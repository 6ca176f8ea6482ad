// Adds up how long all of this process's kernels, copies and fills run, by the CUPTI library that torch has loaded.
// CUPTI serves one client at a time, so the clock must be stopped while torch's profiler runs.
#pragma once

#include <map>
#include <string>

namespace gemscopy::launch {

// False if there is no CUPTI, or it refuses.
bool start_gpu_clock();
// The seconds since the last reading, by the kernel's name, or as torch's profiler names a copy or a fill. Work that
// has not ended yet is left out, as is all once another client has started.
using GpuSeconds = std::map<std::string, double, std::less<>>;
GpuSeconds read_gpu_clock();
void stop_gpu_clock();

}  // namespace gemscopy::launch
