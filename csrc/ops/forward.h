// Hands a whole call to the aten op of the same name and schema.
#pragma once

#include "ops/dispatch.h"
#include "ops/stats.h"

namespace gemscopy::ops {

inline void forward_to_aten(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::OperatorName& ours = op.operator_name();
  const std::string name = "aten" + ours.name.substr(ours.name.find("::"));
  c10::Dispatcher::singleton().findSchemaOrThrow(name.c_str(), ours.overload_name.c_str()).callBoxed(stack);
}

}  // namespace gemscopy::ops
