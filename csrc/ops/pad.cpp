// constant_pad_nd, under the override alone.
#include <ATen/ops/constant_pad_nd_ops.h>

#include "ops/common/declaration.h"

namespace gemscopy::ops {
namespace {

constexpr int64_t kLargestPad = int64_t{1} << 40;

// aten fills the whole result and then copies over it, which also serves what this does not.
struct ConstantPad {
  using Aten = at::_ops::constant_pad_nd;
  const Tensor& self;
  at::IntArrayRef pad;
  const at::Scalar& value;
  InsetBuilder job{self};

  ConstantPad(const Tensor& self, SymIntArrayRef pad, const at::Scalar& value)
      : self(self), pad(C10_AS_INTARRAYREF_SLOW(pad)), value(value) {}

  Route route() {
    if (pad.size() % 2 != 0 || std::ssize(pad) > 2 * self.dim()) return Reason::kInvalid;
    const bool grows = std::ranges::all_of(pad, [](int64_t by) { return by > -kLargestPad && by < kLargestPad; }) &&
                       std::ranges::any_of(pad, [](int64_t by) { return by > 0; });
    if (!grows || self.numel() == 0 || is_copied_in_parts(self) || fill_kernel_obstacle(self, value)) {
      return Route::in_parts_if(true);
    }
    for (int64_t i = 0; i < std::ssize(pad) / 2; ++i) {
      const int64_t dim = self.dim() - 1 - i, before = pad[2 * i], after = pad[2 * i + 1];
      const int64_t start = std::max<int64_t>(-before, 0), end = self.size(dim) + std::min<int64_t>(after, 0);
      if (end <= start) return Route::in_parts_if(true);
      job.sizes[dim] += before + after;
      job.rules[dim] = {.shift = before, .edge = Rule::kConstant};
    }
    job.constant = *element_of(value, self.scalar_type());
    job.lay_out(self.suggest_memory_format());
    return {};
  }

  Tensor run() const {
    Tensor result = job.run();
    bump_as_nested_op(result);  // for aten's fill_
    bump_as_nested_op(result);  // and for its copy_
    return result;
  }
};

GEMSCOPY_OPS(ConstantPad);

}  // namespace
}  // namespace gemscopy::ops
