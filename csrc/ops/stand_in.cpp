#include "ops/stand_in.h"

namespace gemscopy::ops {

const c10::KernelFunction& Post::next_kernel() const {
  const auto found = std::ranges::find_if(beneath, [](const Kernel& kernel) { return kernel.token->isValid(); });
  TORCH_CHECK_NOT_IMPLEMENTED(found != beneath.end(), op.operator_name(), " has no kernel left for this device");
  return *found->function;
}

std::vector<StandIn>& stand_ins() {
  static auto& all = *new std::vector<StandIn>();  // outlives destructors that switch the override
  return all;
}

}  // namespace gemscopy::ops
