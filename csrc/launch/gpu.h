// Loads each variant on a GPU when it is first needed, and launches it. Safe from any thread.
//
// Note [Contexts]
// torch launches in whatever context of the GPU is current, be it a green one or another library's, and the default
// stream means another queue in each. So kernels are loaded as libraries, which belong to no context, and the driver
// runs them in the stream's context or the current one.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "launch/driver.h"
#include "launch/images.h"
#include "plan/arguments.h"

namespace gemscopy::launch {

enum class Status { kReady, kNoDriver, kDriverTooOld, kNoCode };

// The driver refused a kernel's image, now or earlier.
struct LoadError : DriverError {
  using DriverError::DriverError;
};

class Gpu {
 public:
  static Gpu& at(int ordinal);

  Status status() const { return status_; }

  // Makes some context of a ready GPU current, unless one is.
  class Scope {
   public:
    // As under the CUDA runtime, a thread without a context keeps the primary one of its own GPU. cuBLAS expects that.
    Scope(Gpu& gpu, bool (*is_threads_own)(int ordinal));
    Scope(const Scope&) = delete;
    ~Scope();

   private:
    const Driver* pushed_by_ = nullptr;
  };

  // These need a Scope.
  Driver::Handle load(const plan::Variant& variant);
  void launch(const plan::Launch& launch, void* stream);

 private:
  struct Slot {
    std::atomic<Driver::Handle> kernel = nullptr;
    Driver::Result failure = Driver::kSuccess;
  };

  explicit Gpu(int ordinal);
  Status open();
  Driver::Handle primary_context();
  void try_once_to_load(const plan::Variant& variant);

  const Driver* driver_ = driver();
  const ImageSet* images_ = nullptr;
  int ordinal_, device_ = 0;
  bool loads_eagerly_ = false;
  std::atomic<Driver::Handle> primary_context_ = nullptr;
  std::vector<Slot> slots_;
  Status status_;
};

}  // namespace gemscopy::launch
