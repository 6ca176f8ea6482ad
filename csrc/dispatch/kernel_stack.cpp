#include "dispatch/kernel_stack.h"

namespace gemscopy::dispatch {
namespace {

const auto& kernels_of(const c10::OperatorHandle& op);

// An explicit instantiation may name private members.
template <auto kDefinition, auto kKernels>
struct Access {
  friend const auto& kernels_of(const c10::OperatorHandle& op) { return (op.*kDefinition)->op.*kKernels; }
};
template struct Access<&c10::OperatorHandle::operatorDef_, &c10::impl::OperatorEntry::kernels_>;

}  // namespace

std::vector<ops::OverrideSlot::Kernel> kernel_stack(const c10::OperatorHandle& op, c10::DispatchKey key) {
  const auto& by_key = kernels_of(op);
  std::vector<ops::OverrideSlot::Kernel> stack;
  if (const auto found = by_key.find(key); found != by_key.end()) {
    for (const auto& annotated : found->second) {
      stack.push_back({&annotated.kernel, std::make_shared<c10::KernelToken>()});
      annotated.kernel.registerToken(stack.back().token);
    }
  }
  return stack;
}

}  // namespace gemscopy::dispatch
