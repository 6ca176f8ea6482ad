// The one way in for the tests, the tuner and --check, as gemscopy._C.testing. It is not public.
//
// They put other executors in the place of the real ones. Ops are then called as usual, but their plans can be looked
// at, made with other thresholds or a forced choice, and run without a GPU.
#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <map>

namespace gemscopy::engine {

using NamedThresholds = std::map<std::string, double>;

struct LaunchRecord {
  std::string kernel;
  uint32_t programs;
  std::string arguments;  // the bytes that the driver would get
};

struct PlanRecord {
  std::string job;
  std::string explanation;  // with the kernels' arguments, apart from addresses
  bool is_forced;
  std::vector<LaunchRecord> launches;
};

// How the executors should differ from the real ones.
struct Substitute {
  // Names are as in "copy.group_rows" and "copy.box". The choice is taken wherever it is possible.
  NamedThresholds thresholds;
  std::optional<std::string> choice;
  // Gets every plan before it runs. In a dry run none does.
  std::function<void(const PlanRecord&)> observer;
  bool is_dry_run = false;
  std::optional<bool> saturates_e4m3;
  std::optional<int> torch_version;

  // CPU tensors pass for those of a GPU, whose launches go to this function...
  std::function<void(const LaunchRecord&)> interpreter;
  // ...or to a driver, for the GPU of this number and on this stream.
  std::optional<int> cpu_as_gpu;
  std::string driver = "libcuda.so.1";
  uint64_t stream = 0;
  // With that driver, the storages for which this holds pass for the host's.
  std::function<bool(uint64_t address)> is_on_host;
  // Called for each allocation of pinned memory, which raises unless it gives true.
  std::function<bool()> allocates_pinned;
};

#pragma GCC visibility push(default)
// Without a value, the real executors come back. Call it only while no op runs.
void substitute(std::optional<Substitute> wanted);
std::vector<std::string> choices();
std::vector<std::string> variants();
NamedThresholds thresholds_of(c10::Device device);
// Those that are sizes of a job, so that dividing them plans it as a larger one.
std::vector<std::string> size_thresholds();
#pragma GCC visibility pop

}  // namespace gemscopy::engine
