// The dispatcher keeps a stack of kernels for each op and key, but shows only the top. Living beside other overrides
// takes all of it, so this reads torch's private members. Our binaries are tied to one minor version anyway.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <vector>

namespace gemscopy::dispatch {

// The newest first.
std::vector<c10::KernelFunction*> kernel_stack(const c10::OperatorHandle& op, c10::DispatchKey key);

// A token that turns invalid when the kernel is removed.
std::shared_ptr<c10::KernelToken> watch(c10::KernelFunction& kernel);

// Lets the handles that torch.library.get_kernel has given out for this kernel outlive its registration.
void keep_handles_valid(c10::KernelFunction& kernel);

}  // namespace gemscopy::dispatch
