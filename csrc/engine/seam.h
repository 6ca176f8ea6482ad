// The one way in for the tests and the tuner: they hold plans, and swap the machines that run them. Not public.
#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <map>

#include "plan/plan.h"

#define GEMSCOPY_SEAM [[gnu::visibility("default")]]

namespace gemscopy::engine {

using NamedThresholds = std::map<std::string, double>;

struct GEMSCOPY_SEAM HeldPlan {
  struct Launch {
    std::string kernel;
    uint32_t programs;
    std::string arguments;  // the bytes that the driver would get
  };

  std::shared_ptr<const plan::Plan> plan;
  c10::Device device;
  std::vector<at::Tensor> operands;  // kept alive, where they are known

  std::vector<Launch> launches() const;
  std::string describe() const;
  bool operator==(const HeldPlan& other) const;
  void run() const;
};

// The plan that `copy_(dst, src)` runs for operands that do not overlap, with some thresholds moved. Or that of one of
// the `choices()`, which is nothing if it cannot run the copy.
GEMSCOPY_SEAM std::optional<HeldPlan> plan_of(const at::Tensor& dst, const at::Tensor& src,
                                              const std::optional<std::string>& choice, const NamedThresholds& moved);
GEMSCOPY_SEAM std::vector<std::string> choices();
GEMSCOPY_SEAM NamedThresholds thresholds_of(c10::Device device);

// How the machines should differ from the real ones.
struct Substitute {
  // CPU tensors pass for those of a GPU, whose plans go to this function...
  std::function<void(const HeldPlan&)> interpreter;
  // ...or to the driver, for this GPU.
  std::optional<int> cpu_as_gpu;
  std::string driver = "libcuda.so.1";
  uint64_t stream = 0;
  // Then the storages at these addresses pass for the host's.
  std::function<bool(uint64_t address)> is_on_host;
  // Called for each allocation of pinned memory, which raises unless it gives true.
  std::function<bool()> allocates_pinned;
  std::optional<bool> saturates_e4m3;
  NamedThresholds thresholds;
};

// Nothing restores the real machines. Call it only while no op runs.
GEMSCOPY_SEAM void substitute(std::optional<Substitute> wanted);

}  // namespace gemscopy::engine
