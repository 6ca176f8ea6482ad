// constant_pad_nd, under the override alone.
#include <ATen/ops/constant_pad_nd_ops.h>

#include "ops/common/block.h"
#include "ops/common/declaration.h"

namespace gemscopy::ops {
namespace {

constexpr int64_t kLargestPad = int64_t{1} << 40;

// Writes each element once where that is faster. aten fills the whole result and then copies over it.
struct ConstantPad {
  using Aten = at::_ops::constant_pad_nd;
  const Tensor& self;
  at::IntArrayRef pad;
  const at::Scalar& value;
  RemapJob job{self};
  Block kept{self};  // what is left after cropping
  bool is_remap = false;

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
      kept = kept.narrowed(dim, start, end - start);
      job.sizes[dim] += before + after;
      job.rules[dim] = {.shift = before, .edge = Rule::kConstant};
    }
    job.constant = *element_of(value, self.scalar_type());
    job.lay_out(self.suggest_memory_format());
    is_remap = job.beats_filling();
    return Route::in_parts_if(!is_remap && !pads_one_outer_dim());
  }

  // Otherwise one fill of the whole result, as in aten, is faster than a fill for each border.
  bool pads_one_outer_dim() const {
    int padded = 0;
    for (int64_t dim = 0; dim < self.dim(); ++dim) {
      if (job.sizes[dim] == kept.sizes[dim]) continue;
      if (job.strides[dim] * self.element_size() < layout::kSectorBytes) return false;
      ++padded;
    }
    return padded == 1;
  }

  Tensor run() const {
    Tensor result = is_remap ? job.run() : run_in_blocks();
    bump_as_nested_op(result);  // for aten's fill_
    bump_as_nested_op(result);  // and for its copy_
    return result;
  }

  Tensor run_in_blocks() const {
    Tensor result = allocate(job.sizes, job.strides, self.scalar_type(), self.device());
    Block inside(result);
    for (int64_t dim = 0; dim < self.dim(); ++dim) {
      const int64_t start = std::max<int64_t>(job.rules[dim].shift, 0), end = start + kept.sizes[dim];
      if (start > 0) write_value(inside.narrowed(dim, 0, start).operand(), value);
      if (end < job.sizes[dim]) write_value(inside.narrowed(dim, end, job.sizes[dim] - end).operand(), value);
      inside = inside.narrowed(dim, start, end - start);
    }
    transfer(inside.operand(), kept.operand());
    return result;
  }
};

GEMSCOPY_OPS(ConstantPad);

}  // namespace
}  // namespace gemscopy::ops
