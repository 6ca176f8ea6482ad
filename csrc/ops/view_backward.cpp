// slice_backward and select_backward, under the override alone. Each pads a gradient with zeros along one dimension.
#include <ATen/ops/select_backward_ops.h>
#include <ATen/ops/slice_backward_ops.h>

#include "ops/common/declaration.h"

namespace gemscopy::ops {
namespace {

// Writes each element once. aten zeroes the result and copies into a view of it, which serves whatever this does not.
class ViewBackward {
 public:
  Route route() const {
    const bool is_ours = is_padding_ && grad_.numel() != 0 && is_classic(grad_.scalar_type());
    return Route::in_parts_if(!is_ours || is_copied_in_parts(grad_) || !job_.beats_filling());
  }

  Tensor run() const {
    Tensor result = job_.run();
    bump_as_nested_op(result);  // for aten's zero_
    bump_as_nested_op(result);  // and for its copy_
    return result;
  }

 protected:
  explicit ViewBackward(const Tensor& grad) : grad_(grad) {}

  // The gradient must be exactly elements [start, end) along `dim`.
  void place(at::IntArrayRef sizes, int64_t dim, int64_t start, int64_t end) {
    if (grad_.dim() != std::ssize(sizes) || start < 0 || end > sizes[dim]) return;
    job_.sizes[dim] = sizes[dim];
    is_padding_ = at::IntArrayRef(job_.sizes) == sizes && grad_.size(dim) == end - start;
    if (!is_padding_) return;
    job_.rules[dim] = {.shift = start, .edge = Rule::kConstant};
    job_.lay_out(at::MemoryFormat::Contiguous);
  }

 private:
  const Tensor grad_;
  RemapJob job_{grad_};
  bool is_padding_ = false;
};

struct SliceBackward : ViewBackward {
  using Aten = at::_ops::slice_backward;

  SliceBackward(const Tensor& grad, SymIntArrayRef input_sizes, int64_t dim, const c10::SymInt& start,
                const c10::SymInt& end, const c10::SymInt& step)
      : ViewBackward(grad) {
    const at::IntArrayRef sizes = C10_AS_INTARRAYREF_SLOW(input_sizes);
    dim = c10::maybe_wrap_dim(dim, std::ssize(sizes), /*wrap_scalar=*/false);
    const auto bound = [size = std::max<int64_t>(sizes[dim], 0)](int64_t at) {
      return std::clamp<int64_t>(at < 0 ? at + size : at, 0, size);
    };
    if (step.expect_int() == 1) place(sizes, dim, bound(start.expect_int()), bound(end.expect_int()));
  }
};

struct SelectBackward : ViewBackward {
  using Aten = at::_ops::select_backward;

  SelectBackward(const Tensor& grad, SymIntArrayRef input_sizes, int64_t dim, const c10::SymInt& index)
      : ViewBackward(with_unit_dim(grad, dim)) {
    const at::IntArrayRef sizes = C10_AS_INTARRAYREF_SLOW(input_sizes);
    dim = c10::maybe_wrap_dim(dim, std::ssize(sizes), /*wrap_scalar=*/false);
    const int64_t given = index.expect_int(), at = given < 0 ? given + std::max<int64_t>(sizes[dim], 0) : given;
    if (at < sizes[dim] && grad.dim() < layout::Remap::kMostDims) place(sizes, dim, at, at + 1);
  }

  static Tensor with_unit_dim(const Tensor& grad, int64_t dim) {
    at::DimVector sizes(grad.sizes()), strides(grad.strides());
    dim = std::clamp<int64_t>(dim < 0 ? dim + grad.dim() + 1 : dim, 0, grad.dim());
    sizes.insert(sizes.begin() + dim, 1);
    strides.insert(strides.begin() + dim, 0);
    return Operand(grad, sizes, strides, grad.storage_offset()).as_tensor();
  }
};

GEMSCOPY_OPS(SliceBackward, SelectBackward);

}  // namespace
}  // namespace gemscopy::ops
