// Meta kernels, which also serve fake tensors with symbolic shapes. No data moves, so nothing is counted.
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <torch/library.h>

#include "ops/forward.h"

namespace gemscopy::ops {
namespace {

using at::Tensor;

void by_aten(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const at::AutoDispatchBelowADInplaceOrView below_autograd;
  forward_to_aten(op, stack);
}

// For these, aten's meta kernels give other strides than its real ones, and compiled code trusts the former.
Tensor like_input(const Tensor& self) { return at::empty_like(self); }
Tensor filled(const Tensor& self, const at::Scalar&) { return like_input(self); }
Tensor contiguous(const Tensor& self) { return at::empty_symint(self.sym_sizes(), self.options()); }

}  // namespace

TORCH_LIBRARY_IMPL(gemscopy, Meta, m) {
  for_each_op([&]<class Op>() {
    if constexpr (std::is_same_v<Op, Zero>) {
      m.impl(Op::name, TORCH_FN(like_input));
    } else if constexpr (std::is_same_v<Op, Fill>) {
      m.impl(Op::name, TORCH_FN(filled));
    } else if constexpr (std::is_same_v<Op, LiftFreshCopy>) {
      m.impl(Op::name, TORCH_FN(contiguous));
    } else {
      m.impl(Op::name, torch::CppFunction::makeFromBoxedFunction<&by_aten>());
    }
  });
}

}  // namespace gemscopy::ops
