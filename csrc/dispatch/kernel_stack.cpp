#include "dispatch/kernel_stack.h"

namespace gemscopy::dispatch {
namespace {

auto& definition_of(const c10::OperatorHandle& op);
auto& kernels_of(c10::impl::OperatorEntry& entry);
auto& tokens_of(c10::KernelFunction& kernel);

// An explicit instantiation may name private members.
template <auto kDefinition, auto kKernels, auto kTokens>
struct Access {
  friend auto& definition_of(const c10::OperatorHandle& op) { return *(op.*kDefinition); }
  friend auto& kernels_of(c10::impl::OperatorEntry& entry) { return entry.*kKernels; }
  friend auto& tokens_of(c10::KernelFunction& kernel) { return kernel.*kTokens; }
};
template struct Access<&c10::OperatorHandle::operatorDef_, &c10::impl::OperatorEntry::kernels_,
                       &c10::KernelFunction::tokens_>;

}  // namespace

std::vector<c10::KernelFunction*> kernel_stack(const c10::OperatorHandle& op, c10::DispatchKey key) {
  auto& by_key = kernels_of(definition_of(op).op);
  std::vector<c10::KernelFunction*> stack;
  if (const auto found = by_key.find(key); found != by_key.end()) {
    for (auto& annotated : found->second) stack.push_back(&annotated.kernel);
  }
  return stack;
}

std::shared_ptr<c10::KernelToken> watch(c10::KernelFunction& kernel) {
  // torch never drops a dead token, and the override may be switched at every step of a loop.
  if (auto& tokens = tokens_of(kernel)) std::erase_if(*tokens, [](const auto& token) { return token.expired(); });
  auto token = std::make_shared<c10::KernelToken>();
  kernel.registerToken(token);
  return token;
}

// A handle holds its own copy of the kernel, and is void only once its token has been told so.
void keep_handles_valid(c10::KernelFunction& kernel) { tokens_of(kernel).reset(); }

}  // namespace gemscopy::dispatch
