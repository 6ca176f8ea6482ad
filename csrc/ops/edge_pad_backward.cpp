// The gradients of the pads that reflect or replicate, under the override alone.
#include <ATen/Context.h>
#include <ATen/native/CanUse32BitIndexMath.h>
#include <ATen/ops/reflection_pad1d_backward_ops.h>
#include <ATen/ops/reflection_pad2d_backward_ops.h>
#include <ATen/ops/reflection_pad3d_backward_ops.h>
#include <ATen/ops/replication_pad1d_backward_ops.h>
#include <ATen/ops/replication_pad2d_backward_ops.h>
#include <ATen/ops/replication_pad3d_backward_ops.h>

#include "ops/common/window_sum.h"

namespace gemscopy::ops {
namespace {

struct EdgePadGradient : WindowSum {
  EdgePadGradient(const Tensor& grad, const Tensor& self, at::IntArrayRef pad, int rank, SpreadKind kind)
      : WindowSum(grad, self.sizes()) {
    TORCH_CHECK(std::ssize(pad) == 2 * rank && self.dim() > rank && self.dim() <= rank + 2);
    TORCH_CHECK(grad.dtype() == self.dtype() && grad.device() == self.device());
    TORCH_CHECK(at::native::canUse32BitIndexMath(self) && at::native::canUse32BitIndexMath(grad));
    at::DimVector padded = sizes;
    for (int i = 0; i < rank; ++i) {
      const int64_t dim = self.dim() - 1 - i, size = sizes[dim], before = pad[2 * i], after = pad[2 * i + 1];
      const int64_t most = kind == SpreadKind::kReflect ? size - 1 : layout::kLaunchLimit / 2;
      TORCH_CHECK(std::max(before, after) <= most && std::min(before, after) >= -size - most);
      padded[dim] += before + after;
      if (before != 0 || after != 0) job.dims[dim].spread = {.kind = kind, .src_size = padded[dim], .padding = before};
    }
    TORCH_CHECK(grad.sizes() == at::IntArrayRef(padded));
    job.addition = layout::Addition::kFlushed;  // as by aten's atomics
    if (kind == SpreadKind::kReflect && rank < 3) job.copied_to = at::MemoryFormat::Contiguous;
    nested_writes = 1;
  }

  // In that mode aten raises, or has a kernel whose order we do not follow.
  Route route() const {
    if (at::globalContext().deterministicAlgorithms()) return Reason::kDeterministic;
    return route_in_any_order(c10::isFloatingType(dtype));
  }
};

template <int kRank, SpreadKind kKind>
struct PadGradient : EdgePadGradient {
  PadGradient(const Tensor& grad, const Tensor& self, SymIntArrayRef pad)
      : EdgePadGradient(grad, self, C10_AS_INTARRAYREF_SLOW(pad), kRank, kKind) {}
};

template <int kRank>
using Reflected = PadGradient<kRank, SpreadKind::kReflect>;
template <int kRank>
using Replicated = PadGradient<kRank, SpreadKind::kReplicate>;

using namespace at::_ops;
GEMSCOPY_OPS(Functional<Reflected<1>, reflection_pad1d_backward>,
             IntoDenseOut<Reflected<1>, reflection_pad1d_backward_grad_input>,
             Functional<Reflected<2>, reflection_pad2d_backward>,
             IntoDenseOut<Reflected<2>, reflection_pad2d_backward_grad_input>,
             Functional<Reflected<3>, reflection_pad3d_backward>,
             IntoDenseOut<Reflected<3>, reflection_pad3d_backward_grad_input>,
             Functional<Replicated<1>, replication_pad1d_backward>,
             IntoDenseOut<Replicated<1>, replication_pad1d_backward_grad_input>,
             Functional<Replicated<2>, replication_pad2d_backward>,
             IntoDenseOut<Replicated<2>, replication_pad2d_backward_grad_input>,
             Functional<Replicated<3>, replication_pad3d_backward>,
             IntoDenseOut<Replicated<3>, replication_pad3d_backward_grad_input>);

}  // namespace
}  // namespace gemscopy::ops
