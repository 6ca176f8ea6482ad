// The one way in which a job fails.
#pragma once

#include "plan/reason.h"

namespace gemscopy::engine {

using plan::Obstacle;
using plan::Reason;

// Note [Declining]
// What can be known of a call beforehand is an Obstacle, and then no job starts. A job that has started fails in one
// way: it throws Declined, before it has written anything. Jobs never call aten; whoever catches this does.
struct Declined {
  Reason reason;
};

// Why `run_job` has declined, or nothing if it has run.
Obstacle attempt(const auto& run_job) {
  try {
    run_job();
    return std::nullopt;
  } catch (const Declined& declined) {
    return declined.reason;
  }
}

}  // namespace gemscopy::engine
