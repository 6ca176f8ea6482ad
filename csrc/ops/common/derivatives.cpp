#include "ops/common/derivatives.h"

#include <ATen/ops/real.h>
#include <ATen/ops/zeros.h>

namespace gemscopy::ops {
namespace {

Tensor real_unless_complex(const Tensor& grad, const at::TensorOptions& wanted) {
  return grad.is_complex() && !c10::isComplexType(wanted.dtype().toScalarType()) ? at::real(grad) : grad;
}

struct ZeroBackward final : Backward<aten::ZeroBackward0> {
  variable_list apply(variable_list&& grads) override {
    return {grads[0].defined() ? gemscopy::zero(grads[0]) : Tensor()};
  }
};

}  // namespace

void refuse_tangents(TensorList inputs, const char* name) {
  TORCH_CHECK_NOT_IMPLEMENTED(!has_tangent(inputs), "Trying to use forward AD with ", name,
                              " that does not support it.");
}

Tensor expanded_zeros(SymIntArrayRef sizes, const at::TensorOptions& options) {
  return at::zeros({}, options).expand_symint(sizes);
}

Tensor converted(const Tensor& grad, const at::TensorOptions& wanted) {
  const Tensor source = real_unless_complex(grad, wanted);
  if (source.layout() != at::kStrided || (source.dtype() == wanted.dtype() && source.device() == wanted.device())) {
    return source.to(wanted);
  }
  Tensor result = source.new_empty_symint(source.sym_sizes(), wanted);
  return gemscopy::copy_(result, source);
}

NodePointer zero_backward(const Tensor& self) { return backward_of<ZeroBackward>(self); }

}  // namespace gemscopy::ops
