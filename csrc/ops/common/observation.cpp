#include "ops/common/observation.h"

#include "cpu/memory.h"
#include "engine/runtime/executor.h"

namespace gemscopy::ops {
namespace {

// The calls that we make in serving another are part of that one.
thread_local bool is_inside_served_call = false;

// The ops that can write host memory write their first argument.
bool writes_new_pages(const c10::IValue& first) {
  const bool is_list = first.isTensorList() && !first.toListRef().empty();
  if (!is_list && !first.isTensor()) return false;
  const at::Tensor& dst = (is_list ? first.toListRef()[0] : first).toTensor();
  return dst.has_storage() && dst.layout() == at::kStrided && !dst.is_nested() && engine::is_on_host(dst) &&
         dst.is_non_overlapping_and_dense() &&
         cpu::lacks_pages(reinterpret_cast<uint64_t>(dst.storage().data()) + dst.storage_offset() * dst.itemsize(),
                          dst.nbytes());
}

}  // namespace

Observation::Observation(Observer observer, const c10::OperatorHandle& op, torch::jit::Stack arguments)
    : observer_(observer),
      op_(op),
      arguments_(std::move(arguments)),
      had_new_pages_(writes_new_pages(arguments_[0])),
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
  if (was_inside_ || engine::Uncounted::is_active() || std::uncaught_exceptions() != exceptions_ ||
      (!is_served_ && !obstacle_))
    return;
  const engine::ByAten observers_own_calls;
  observer_(op_, arguments_, is_served_ ? nullptr : engine::name_of(*obstacle_), had_new_pages_);
}

}  // namespace gemscopy::ops
