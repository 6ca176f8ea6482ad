// Private switches for the test suite. Set them only while no op runs.
#pragma once

#include <functional>
#include <optional>

#include "plan/arguments.h"

namespace gemscopy::ops {

struct TestHooks {
  // CPU tensors take the GPU branch, and their launches go to this function...
  std::function<void(const plan::Launch&)> interpreter;
  // ...or to the driver, as if they were on this GPU.
  std::optional<int> cpu_as_gpu;
  // Replaces the e4m3fn overflow mode of the torch in use.
  std::optional<bool> saturate;
  int size_scale = 1;  // see plan::Copy

  bool treats_cpu_as_gpu() const { return interpreter || cpu_as_gpu; }
};

__attribute__((visibility("default"))) extern TestHooks test_hooks;

}  // namespace gemscopy::ops
