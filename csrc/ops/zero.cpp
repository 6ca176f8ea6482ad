// zero_, zero and its out form.
#include <ATen/ops/empty_like.h>
#include <ATen/ops/zero_ops.h>
#include <ATen/ops/zeros_like.h>

#include "ops/common/derivatives.h"
#include "ops/common/out.h"

namespace gemscopy::ops {
namespace {

struct ZeroInPlace {
  using Aten = at::_ops::zero_;
  static constexpr char kSchema[] = "zero_(Tensor(a!) self) -> Tensor(a!)";
  Tensor& self;

  explicit ZeroInPlace(Tensor& self) : self(self) {}

  Route route() const {
    if (const Obstacle obstacle = fill_kernel_obstacle(self, 0)) return obstacle;
    const engine::Executor& executor = executor_of(self.device());
    const bool has_memset = executor.torch_version >= 215 && self.numel() > 0 && self.is_non_overlapping_and_dense();
    return has_memset && self.nbytes() < executor.tuning.fill.memset_bytes ? Reason::kNotFaster : Obstacle();
  }

  Tensor& run() const {
    write_zeros(self);
    return self;
  }

  static Tensor& derivative(DispatchKeySet keys, Tensor& self) {
    return derivative_of_constant_in_place<ZeroInPlace>(keys, self);
  }
  static Tensor& functional(Tensor& self) { return self.copy_(gemscopy::zero(self)); }
};

struct Zero {
  using Aten = at::_ops::zero;
  static constexpr char kSchema[] = "zero(Tensor self) -> Tensor";
  const Tensor& self;

  Tensor run() const {
    Tensor result = allocate_like(self);
    write_zeros(result);
    return result;
  }

  static Tensor derivative(DispatchKeySet keys, const Tensor& self) { return derivative_of_constant<Zero>(keys, self); }
  // aten's meta kernel gives other strides than its real one, and compiled code trusts the former.
  static Tensor meta(const Tensor& self) { return at::empty_like(self); }

  // aten has a batching rule only for this equal of its op.
  static Tensor batched(const Tensor& self) {
    count_fallback(Reason::kVmap);
    return at::zeros_like(self);
  }
};

struct ZeroOut {
  using Aten = at::_ops::zero_out;
  static constexpr char kSchema[] = "zero.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)";
  const Tensor& self;
  Tensor& out;

  Tensor& run() const {
    write_zeros(prepare_out(out, self));
    return out;
  }

  static Tensor& derivative(DispatchKeySet keys, const Tensor& self, Tensor& out) {
    return derivative_of_out_form<ZeroOut>(keys, out, self);
  }
  static Tensor& functional(const Tensor& self, Tensor& out) { return assign_out(out, gemscopy::zero(self)); }
};

GEMSCOPY_OPS(Zero, ZeroOut, ZeroInPlace);

}  // namespace
}  // namespace gemscopy::ops

namespace gemscopy {

using namespace ops;

Tensor zero(const Tensor& self) { return handle<Zero>().call(self); }
Tensor& zero_out(Tensor& out, const Tensor& self) { return handle<ZeroOut>().call(self, out); }
Tensor& zero_(Tensor& self) { return handle<ZeroInPlace>().call(self); }

}  // namespace gemscopy
