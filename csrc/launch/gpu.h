// Loads the kernels on a GPU, and launches them. Safe from any thread.
//
// Note [Loading]
// Loading a kernel waits for all of the GPU's work, on every stream, and meanwhile blocks the other threads' CUDA
// calls. That work may be a collective that waits for this very thread. So all kernels load together at the first
// launch, and no later call waits. PTX takes too long to compile for that, and loads on first use unless the driver is
// eager.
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
#include "plan/tuning.h"

namespace gemscopy::launch {

enum class Status { kReady, kNoDriver, kDriverTooOld, kNoCode };

// The driver refused a kernel's image, now or earlier.
struct LoadError : DriverError {
  using DriverError::DriverError;
};

class Gpu {
 public:
  // Makes some context of the GPU current, unless one is. As in the CUDA runtime, a thread without a context keeps the
  // primary one if this is its own GPU: cuBLAS needs it.
  class Scope {
   public:
    Scope(Gpu& gpu, bool (*is_threads_own)(int ordinal));
    Scope(const Scope&) = delete;
    ~Scope();

   private:
    const Driver& driver_;
    bool has_pushed_ = false;
  };

  // The driver may be null.
  Gpu(const Driver* driver, int ordinal);

  int ordinal() const { return ordinal_; }
  Status status() const { return status_; }

  // These need a status of kReady.
  const Driver& driver() const { return *driver_; }
  const plan::GpuFacts& facts() const { return facts_; }
  bool reads_pageable_memory() const { return reads_pageable_memory_; }
  // Whether no launch will wait for a load any more.
  bool has_loaded_all() const { return has_loaded_all_; }
  // Whether no load can fail any more.
  bool has_every_kernel() const { return has_every_kernel_; }
  // Throws LoadError unless all of the plan's kernels are loaded afterwards.
  void load(const plan::Plan& plan, bool (*is_threads_own)(int ordinal));
  void launch(const plan::Plan& plan, void* stream, bool (*is_threads_own)(int ordinal));

 private:
  struct Slot {
    std::atomic<Driver::Handle> kernel = nullptr;
    Driver::Result failure = Driver::kSuccess;
  };

  Status open();
  Driver::Handle primary_context();
  void try_once_to_load(const plan::Variant& variant);
  Driver::Handle load(const plan::Variant& variant);
  void launch(const plan::Launch& launch, void* stream);

  const Driver* driver_;
  const ImageSet* images_ = nullptr;
  int ordinal_, device_ = 0;
  plan::GpuFacts facts_{};
  bool loads_eagerly_ = false, reads_pageable_memory_ = false;
  std::atomic<bool> has_loaded_all_ = false, has_every_kernel_ = false;
  std::atomic<Driver::Handle> primary_context_ = nullptr;
  std::vector<Slot> slots_;
  Status status_;
};

}  // namespace gemscopy::launch
