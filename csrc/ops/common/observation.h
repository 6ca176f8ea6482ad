// Tells the profiler of each call that the override serves, or leaves to aten for a reason.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "engine/runtime/stats.h"

namespace gemscopy::ops {

// Gets a call once it has ended, and must not throw. `reason` is null if we served it. `had_new_pages` says that it
// wrote host memory which the system had yet to map.
using Observer = void (*)(const c10::OperatorHandle& op, const torch::jit::Stack& arguments, const char* reason,
                          bool had_new_pages);

inline std::atomic<Observer> current_observer = nullptr;

// Lives as long as the call. Nothing is told of one that raises, or that only turns into calls of other ops.
class Observation {
 public:
  Observation(Observer observer, const c10::OperatorHandle& op, torch::jit::Stack arguments);
  Observation(const Observation&) = delete;
  ~Observation();

  void note_passing_on();

 private:
  Observer observer_;
  c10::OperatorHandle op_;
  torch::jit::Stack arguments_;
  const bool had_new_pages_, was_inside_;
  const int exceptions_ = std::uncaught_exceptions();
  bool is_served_ = true;
  engine::Obstacle obstacle_;
};

}  // namespace gemscopy::ops
