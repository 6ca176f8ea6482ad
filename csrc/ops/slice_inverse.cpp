// The ops that put a slice back into a new whole, under the override alone: slice_backward and select_backward among
// zeros, and slice_scatter into a copy of its input. aten writes the whole and then the slice, which also serves what
// these do not.
#include <ATen/ops/select_backward_ops.h>
#include <ATen/ops/slice_backward_ops.h>
#include <ATen/ops/slice_scatter_ops.h>

#include "ops/common/declaration.h"

namespace gemscopy::ops {
namespace {

class SliceInverse {
 public:
  Route route() const { return Route::in_parts_if(!is_placed_); }

  Tensor run() const {
    Tensor result = job_.run();
    bump_as_nested_op(result);  // for aten's writing of the whole
    bump_as_nested_op(result);  // and of the slice
    return result;
  }

 protected:
  explicit SliceInverse(const Tensor& slice) : slice_(slice) {}

  // Whether the slice is exactly these elements of a whole, and is ours to copy.
  bool fits(at::IntArrayRef sizes, int64_t dim, int64_t start, int64_t end, int64_t step) {
    if (slice_.dim() != std::ssize(sizes) || slice_.numel() == 0 || is_copied_in_parts(slice_)) return false;
    dim = c10::maybe_wrap_dim(dim, slice_.dim(), /*wrap_scalar=*/false);
    const auto bound = [size = std::max<int64_t>(sizes[dim], 0)](int64_t at) {
      return std::clamp<int64_t>(at < 0 ? at + size : at, 0, size);
    };
    start = bound(start);
    end = bound(end);
    if (step < 1 || step > sizes[dim] || end <= start || slice_.size(dim) != (end - start - 1) / step + 1) return false;
    job_.sizes[dim] = sizes[dim];
    job_.rules[dim] = {.shift = start, .edge = Rule::kConstant, .step = step};
    return at::IntArrayRef(job_.sizes) == sizes;
  }

  void place_among_zeros(SymIntArrayRef sizes, int64_t dim, int64_t start, int64_t end, int64_t step) {
    is_placed_ = is_classic(slice_.scalar_type()) && fits(C10_AS_INTARRAYREF_SLOW(sizes), dim, start, end, step);
    if (is_placed_) job_.lay_out(at::MemoryFormat::Contiguous);
  }

  const Tensor slice_;
  InsetBuilder job_{slice_};
  bool is_placed_ = false;
};

struct SliceBackward : SliceInverse {
  using Aten = at::_ops::slice_backward;

  SliceBackward(const Tensor& grad, SymIntArrayRef sizes, int64_t dim, const c10::SymInt& start, const c10::SymInt& end,
                const c10::SymInt& step)
      : SliceInverse(grad) {
    place_among_zeros(sizes, dim, start.expect_int(), end.expect_int(), step.expect_int());
  }
};

struct SelectBackward : SliceInverse {
  using Aten = at::_ops::select_backward;

  SelectBackward(const Tensor& grad, SymIntArrayRef sizes, int64_t dim, const c10::SymInt& index)
      : SliceInverse(with_unit_dim(grad, dim)) {
    const int64_t size = sizes[c10::maybe_wrap_dim(dim, std::ssize(sizes), /*wrap_scalar=*/false)].expect_int();
    const int64_t given = index.expect_int(), at = given < 0 ? given + std::max<int64_t>(size, 0) : given;
    if (at >= 0 && at < size && grad.dim() < layout::Remap::kMostDims) place_among_zeros(sizes, dim, at, at + 1, 1);
  }

  static Tensor with_unit_dim(const Tensor& grad, int64_t dim) {
    at::DimVector sizes(grad.sizes()), strides(grad.strides());
    dim = std::clamp<int64_t>(dim < 0 ? dim + grad.dim() + 1 : dim, 0, grad.dim());
    sizes.insert(sizes.begin() + dim, 1);
    strides.insert(strides.begin() + dim, 0);
    return Operand(grad, sizes, strides, grad.storage_offset()).as_tensor();
  }
};

struct SliceScatter : SliceInverse {
  using Aten = at::_ops::slice_scatter;

  SliceScatter(const Tensor& self, const Tensor& src, int64_t dim, const std::optional<c10::SymInt>& start,
               const std::optional<c10::SymInt>& end, const c10::SymInt& step)
      : SliceInverse(src) {
    if (is_copied_in_parts(self) || kernel_obstacle(self, src) || self.storage().nbytes() % self.itemsize() != 0)
      return;
    const int64_t first = start ? start->expect_int() : 0, past_last = end ? end->expect_int() : INT64_MAX;
    is_placed_ = fits(self.sizes(), dim, first, past_last, step.expect_int()) && job_.lay_over(self);
  }
};

GEMSCOPY_OPS(SliceBackward, SelectBackward, SliceScatter);

}  // namespace
}  // namespace gemscopy::ops
