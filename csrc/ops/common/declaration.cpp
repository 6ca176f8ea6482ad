#include "ops/common/declaration.h"

namespace gemscopy::ops {

std::vector<Declaration>& declarations() {
  static auto& all = *new std::vector<Declaration>();  // outlives destructors that switch the override
  return all;
}

c10::OperatorHandle find_op(std::string_view space, std::string_view name) {
  const size_t dot = name.find('.');
  const std::string qualified = std::string(space) + "::" + std::string(name.substr(0, dot));
  const std::string overload(dot == name.npos ? "" : name.substr(dot + 1));
  return c10::Dispatcher::singleton().findSchemaOrThrow(qualified.c_str(), overload.c_str());
}

}  // namespace gemscopy::ops
