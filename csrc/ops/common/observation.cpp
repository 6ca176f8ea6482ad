#include "ops/common/observation.h"

namespace gemscopy::ops {
namespace {

// The calls that we make in serving another are part of that one.
thread_local bool is_inside_served_call = false;

}  // namespace

Observation::Observation(Observer observer, const c10::OperatorHandle& op, torch::jit::Stack arguments)
    : observer_(observer),
      op_(op),
      arguments_(std::move(arguments)),
      was_inside_(std::exchange(is_inside_served_call, true)) {
  engine::take_last_fallback();
}

void Observation::note_passing_on() {
  is_served_ = false;
  obstacle_ = engine::take_last_fallback();
  is_inside_served_call = was_inside_;
}

Observation::~Observation() {
  is_inside_served_call = was_inside_;
  if (was_inside_ || std::uncaught_exceptions() != exceptions_ || (!is_served_ && !obstacle_)) return;
  const engine::ByAten observers_own_calls;
  observer_(op_, arguments_, is_served_ ? nullptr : engine::name_of(*obstacle_));
}

}  // namespace gemscopy::ops
