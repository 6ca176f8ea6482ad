// constant_pad_nd, under the override alone.
#include <ATen/ops/constant_pad_nd_ops.h>

#include "ops/common/block.h"
#include "ops/common/declaration.h"

namespace gemscopy::ops {
namespace {

constexpr int64_t kLargestPad = int64_t{1} << 40;

// Writes each element once, where aten fills the whole result and then copies over it.
struct ConstantPad {
  using Aten = at::_ops::constant_pad_nd;
  const Tensor& self;
  at::IntArrayRef pad;
  const at::Scalar& value;

  ConstantPad(const Tensor& self, SymIntArrayRef pad, const at::Scalar& value)
      : self(self), pad(C10_AS_INTARRAYREF_SLOW(pad)), value(value) {}

  Route route() const {
    if (pad.size() % 2 != 0 || static_cast<int64_t>(pad.size()) > 2 * self.dim()) return Reason::kInvalid;
    const bool grows = std::ranges::all_of(pad, [](int64_t amount) { return amount >= 0 && amount < kLargestPad; }) &&
                       std::ranges::any_of(pad, [](int64_t amount) { return amount > 0; });
    return Route::in_parts_if(!grows || self.numel() == 0 || is_copied_in_parts(self) ||
                              fill_kernel_obstacle(self, value));
  }

  Tensor run() const {
    const int64_t padded = pad.size() / 2, last = self.dim() - 1;
    at::DimVector sizes(self.sizes());
    for (int64_t i = 0; i < padded; ++i) sizes[last - i] += pad[2 * i] + pad[2 * i + 1];
    Tensor result = allocate(sizes, self.scalar_type(), self.device(), self.suggest_memory_format());
    Block inside(result);
    for (int64_t i = padded - 1; i >= 0; --i) {
      const int64_t dim = last - i, before = pad[2 * i], after = pad[2 * i + 1];
      if (before > 0) write_value(inside.narrowed(dim, 0, before).operand(), value);
      if (after > 0) write_value(inside.narrowed(dim, sizes[dim] - after, after).operand(), value);
      inside = inside.narrowed(dim, before, self.size(dim));
    }
    transfer(inside.operand(), self);
    bump_as_nested_op(result);  // for aten's fill_
    bump_as_nested_op(result);  // and for its copy_
    return result;
  }
};

GEMSCOPY_OPS(ConstantPad);

}  // namespace
}  // namespace gemscopy::ops
