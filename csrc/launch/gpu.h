// Loads each variant on a GPU when it is first needed, and launches it. Safe from any thread.
//
// Note [Contexts]
// torch launches in whatever context of the GPU is current, be it a green one or another library's, and the default
// stream means another queue in each. So kernels are loaded as libraries, which belong to no context, and the driver
// runs them in the stream's context or the current one.
#pragma once

#include <atomic>
#include <vector>

#include "launch/driver.h"
#include "launch/images.h"
#include "plan/plan.h"
#include "plan/thresholds.h"

namespace gemscopy::launch {

enum class Status { kReady, kNoDriver, kDriverTooOld, kNoCode };

// The driver refused a kernel's image, now or earlier.
struct LoadError : DriverError {
  using DriverError::DriverError;
};

class Gpu {
 public:
  explicit Gpu(int ordinal);

  Status status() const { return status_; }

  // These need a status of kReady.
  const plan::GpuFacts& facts() const { return facts_; }
  // Loads all of the plan's kernels before it launches one, so a LoadError means that nothing was written.
  // As in the CUDA runtime, a thread without a context keeps the primary one if this is its own GPU: cuBLAS needs it.
  void run(const plan::Plan& plan, void* stream, bool (*is_threads_own)(int ordinal));

 private:
  class Scope;

  struct Slot {
    std::atomic<Driver::Handle> kernel = nullptr;
    Driver::Result failure = Driver::kSuccess;
  };

  Status open();
  Driver::Handle primary_context();
  void try_once_to_load(const plan::Variant& variant);
  Driver::Handle load(const plan::Variant& variant);
  void launch(const plan::Launch& launch, void* stream);

  const Driver* driver_ = driver();
  const ImageSet* images_ = nullptr;
  int ordinal_, device_ = 0;
  plan::GpuFacts facts_{};
  bool loads_eagerly_ = false;
  std::atomic<Driver::Handle> primary_context_ = nullptr;
  std::vector<Slot> slots_;
  Status status_;
};

}  // namespace gemscopy::launch
