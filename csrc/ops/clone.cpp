// The ops that copy a whole tensor into a new one: clone, _to_copy and lift_fresh_copy.
#include <ATen/ops/_to_copy_ops.h>
#include <ATen/ops/clone_ops.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/lift_fresh_copy_ops.h>

#include "ops/common/derivatives.h"
#include "ops/common/out.h"

namespace gemscopy::ops {
namespace {

using Format = std::optional<at::MemoryFormat>;

// aten's kernels only allocate and call copy_, so standing in for them saves host time alone.
struct FreshCopy {
  const Tensor& self;
  at::MemoryFormat format;
  at::ScalarType dtype;

  FreshCopy(const Tensor& self, Format format, std::optional<at::ScalarType> dtype = {})
      : self(self), format(format.value_or(at::MemoryFormat::Preserve)), dtype(dtype.value_or(self.scalar_type())) {}

  Route route() const {
    const bool has_format = format == at::MemoryFormat::Preserve || format == at::MemoryFormat::Contiguous ||
                            self.dim() == (format == at::MemoryFormat::ChannelsLast ? 4 : 5);
    return has_format ? Route::in_parts_if(is_copied_in_parts(self)) : Reason::kInvalid;
  }

  Tensor run() const {
    Tensor result = allocate_like(self, format, dtype);
    transfer(result, self);
    return result;
  }

  Tensor run_as_aten() const {
    Tensor result = run();
    bump_as_nested_op(result);
    return result;
  }
};

struct Clone : FreshCopy {
  using Aten = at::_ops::clone;
  static constexpr char kSchema[] = "clone(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor";
  using FreshCopy::FreshCopy;

  static Tensor derivative(DispatchKeySet keys, const Tensor& self, Format format) {
    return derivative_of_copy<Clone>(keys, self, format);
  }
};

struct ToCopy : FreshCopy {
  using Aten = at::_ops::_to_copy;
  bool only_casts;

  ToCopy(const Tensor& self, std::optional<at::ScalarType> new_dtype, std::optional<at::Layout> layout,
         std::optional<at::Device> device, std::optional<bool> pin_memory, bool /*non_blocking*/, Format format)
      : FreshCopy(self, format, new_dtype),
        only_casts(device.value_or(self.device()) == self.device() && layout.value_or(at::kStrided) == at::kStrided &&
                   !pin_memory.value_or(false)) {}

  Route route() const {
    return only_casts && cast_between(self.scalar_type(), dtype) ? FreshCopy::route() : Route::in_parts_if(true);
  }
};

struct LiftFreshCopy {
  using Aten = at::_ops::lift_fresh_copy;
  static constexpr char kSchema[] = "lift_fresh_copy(Tensor self) -> Tensor";
  const Tensor& self;

  Tensor run() const { return FreshCopy(self, at::MemoryFormat::Contiguous).run(); }

  static Tensor derivative(DispatchKeySet keys, const Tensor& self) {
    return derivative_of_copy<LiftFreshCopy>(keys, self);
  }
  // aten's meta kernel gives other strides than its real one, and compiled code trusts the former.
  static Tensor meta(const Tensor& self) { return at::empty_symint(self.sym_sizes(), self.options()); }
  static Tensor batched(const Tensor& self) { return gemscopy::clone(self, at::MemoryFormat::Contiguous); }
};

struct LiftFreshCopyOut {
  using Aten = at::_ops::lift_fresh_copy_out;
  static constexpr char kSchema[] = "lift_fresh_copy.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)";
  const Tensor& self;
  Tensor& out;

  Tensor& run() const {
    transfer(prepare_out(out, self), self);
    return out;
  }

  static Tensor& derivative(DispatchKeySet keys, const Tensor& self, Tensor& out) {
    return derivative_of_out_form<LiftFreshCopyOut>(keys, out, self);
  }
  static Tensor& functional(const Tensor& self, Tensor& out) {
    return assign_out(out, gemscopy::lift_fresh_copy(self));
  }
};

GEMSCOPY_OPS(Clone, ToCopy, LiftFreshCopy, LiftFreshCopyOut);

}  // namespace
}  // namespace gemscopy::ops

namespace gemscopy {

using namespace ops;

Tensor clone(const Tensor& self, Format memory_format) { return handle<Clone>().call(self, memory_format); }

Tensor lift_fresh_copy(const Tensor& self) { return handle<LiftFreshCopy>().call(self); }

Tensor& lift_fresh_copy_out(Tensor& out, const Tensor& self) { return handle<LiftFreshCopyOut>().call(self, out); }

}  // namespace gemscopy
