// The dispatcher keeps a stack of kernels for each op and key. In public it gives only the top one, and only for boxed
// calls, so this reads two of torch's private members. Our binaries are tied to one minor version anyway.
#pragma once

#include "ops/common/override_kernel.h"

namespace gemscopy::dispatch {

// The newest first.
std::vector<ops::OverrideSlot::Kernel> kernel_stack(const c10::OperatorHandle& op, c10::DispatchKey key);

}  // namespace gemscopy::dispatch
