// Loads each variant on a GPU when it is first needed, and launches it. Safe from any thread.
#pragma once

#include <atomic>
#include <mutex>
#include <stdexcept>
#include <vector>

#include "launch/driver.h"
#include "launch/images.h"
#include "plan/arguments.h"

namespace gemscopy::launch {

enum class Status { kReady, kNoDriver, kDriverTooOld, kNoCode };

// The driver refused a kernel's image. The context is unharmed, so the caller may do the work another way.
struct LoadError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Gpu {
 public:
  static Gpu& at(int ordinal);

  Status status() const { return status_; }
  // Needs kReady. Leaves the thread's current context as it was.
  void launch(const plan::Launch& launch, void* stream);

 private:
  explicit Gpu(int ordinal);
  Status open(int ordinal);
  void* load(const plan::Variant& variant);

  const Driver* driver_ = driver();
  const ImageSet* images_ = nullptr;
  void* context_ = nullptr;
  std::mutex loading_;
  std::vector<std::atomic<void*>> functions_;
  Status status_;
};

}  // namespace gemscopy::launch
