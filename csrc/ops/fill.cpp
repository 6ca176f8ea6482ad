// fill_ from a number or a tensor, and the functional fill.
#include <ATen/ops/empty_like.h>
#include <ATen/ops/fill_ops.h>

#include "ops/common/derivatives.h"

namespace gemscopy::ops {
namespace {

struct FillInPlace {
  using Aten = at::_ops::fill__Scalar;
  static constexpr char kSchema[] = "fill_.Scalar(Tensor(a!) self, Scalar value) -> Tensor(a!)";
  Tensor& self;
  const at::Scalar& value;

  FillInPlace(Tensor& self, const at::Scalar& value) : self(self), value(value) {}

  Route route() const { return fill_kernel_obstacle(self, value); }

  Tensor& run() const {
    write_value(self, value);
    return self;
  }

  static Tensor& derivative(DispatchKeySet keys, Tensor& self, const at::Scalar& value) {
    return derivative_of_constant_in_place<FillInPlace>(keys, self, value);
  }
  static Tensor& functional(Tensor& self, const at::Scalar& value) { return self.copy_(gemscopy::fill(self, value)); }
};

// What `x[a:b] = 0` makes. aten reads a value on the CPU at once, and hands one on the same device to copy_.
struct FillFromTensor {
  using Aten = at::_ops::fill__Tensor;
  Tensor& self;
  const Tensor& value;
  at::Scalar number;

  FillFromTensor(Tensor& self, const Tensor& value) : self(self), value(value) {}

  Route route() {
    if (value.dim() != 0) return Reason::kInvalid;
    if (value.device() == self.device()) return Route::in_parts_if(true);
    if (!value.is_cpu()) return Reason::kCrossDevice;
    number = value.item();
    return fill_kernel_obstacle(self, number);
  }

  Tensor& run() const { return FillInPlace(self, number).run(); }
};

struct Fill {
  using Aten = at::_ops::fill_Scalar;
  static constexpr char kSchema[] = "fill.Scalar(Tensor self, Scalar value) -> Tensor";
  const Tensor& self;
  const at::Scalar& value;

  Tensor run() const {
    Tensor result = allocate_like(self);
    write_value(result, value);
    return result;
  }

  static Tensor derivative(DispatchKeySet keys, const Tensor& self, const at::Scalar& value) {
    return derivative_of_constant<Fill>(keys, self, value);
  }
  // aten's meta kernel gives other strides than its real one, and compiled code trusts the former.
  static Tensor meta(const Tensor& self, const at::Scalar&) { return at::empty_like(self); }
};

GEMSCOPY_OPS(FillInPlace, FillFromTensor, Fill);

}  // namespace
}  // namespace gemscopy::ops

namespace gemscopy {

using namespace ops;

Tensor fill(const Tensor& self, const at::Scalar& value) { return handle<Fill>().call(self, value); }
Tensor& fill_(Tensor& self, const at::Scalar& value) { return handle<FillInPlace>().call(self, value); }

}  // namespace gemscopy
