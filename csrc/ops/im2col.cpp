// im2col, which is torch.nn.functional.unfold, under the override alone.
#include <ATen/EmptyTensor.h>
#include <ATen/ops/im2col_ops.h>
#include <c10/util/strides.h>

#include "engine/jobs/windows.h"
#include "ops/common/forms.h"

namespace gemscopy::ops {
namespace {

constexpr int64_t kLargestNumber = 1 << 28;  // so that coordinates fit an int

struct Im2col {
  using Aten = at::_ops::im2col;
  const Tensor& self;
  at::IntArrayRef taps, dilation, padding, stride;
  at::DimVector sizes;
  std::optional<WindowsBuilder> job;

  Im2col(const Tensor& self, at::IntArrayRef taps, at::IntArrayRef dilation, at::IntArrayRef padding,
         at::IntArrayRef stride)
      : self(self), taps(taps), dilation(dilation), padding(padding), stride(stride) {}

  Slide slide(int axis) const {
    return {taps[axis], stride[axis], dilation[axis], padding[axis], self.size(axis - 2), 0};
  }

  Route route() {
    const auto is_pair = [](at::IntArrayRef pair, int64_t least) {
      return pair.size() == 2 && std::ranges::min(pair) >= least && std::ranges::max(pair) <= kLargestNumber;
    };
    if (!is_pair(taps, 1) || !is_pair(dilation, 1) || !is_pair(padding, 0) || !is_pair(stride, 1))
      return Reason::kInvalid;
    if (self.dim() < 3 || self.dim() > 4 || self.numel() == 0) return Reason::kInvalid;
    const Slide y = slide(0), x = slide(1);
    for (const Slide& one : {x, y}) {
      if (one.src_size > kLargestNumber || one.reach() > one.src_size + 2 * one.padding) return Reason::kInvalid;
    }
    const auto dtype = self.scalar_type();
    if (!is_classic(dtype) || at::isIntegralType(dtype, /*includeBool=*/false)) return Reason::kDtype;
    const int64_t planes = self.numel() / (x.src_size * y.src_size), positions = x.positions() * y.positions();
    at::detail::computeStorageNbytesContiguous({planes, x.taps * y.taps, positions}, self.itemsize());
    sizes = {self.size(-3) * x.taps * y.taps, positions};
    if (self.dim() == 4) sizes.insert(sizes.begin(), self.size(0));
    if (const Obstacle obstacle = kernel_obstacle(self, self)) return obstacle;
    return job.emplace(self, x, y).obstacle();
  }

  Geometry result() const { return {sizes, c10::contiguous_strides(sizes)}; }
  void write(const Tensor& dst) const { job->write(dst); }

  Tensor run() const {
    Tensor result = allocate(sizes, self.scalar_type(), self.device());
    write(result);
    const bool was_resized = self.dim() == 4 || self.size(0) != 1 || self.sizes().slice(1) != at::IntArrayRef(sizes);
    if (was_resized) bump_as_nested_op(result);  // aten starts from a tensor like the input
    return result;
  }
};

// Without a batch, aten resizes `out` to have one, and returns a view.
struct Im2colOut : IntoLikeResult<Im2col, at::_ops::im2col_out> {
  using IntoLikeResult::IntoLikeResult;

  Route route() { return self.dim() == 3 ? Reason::kLayout : IntoLikeResult::route(); }
};

GEMSCOPY_OPS(Im2col, Im2colOut);

}  // namespace
}  // namespace gemscopy::ops
