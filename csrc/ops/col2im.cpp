// The gradients of sliding windows, under the override alone: col2im, which is torch.nn.functional.fold, and that of
// Tensor.unfold.
#include <ATen/ops/col2im_ops.h>
#include <ATen/ops/unfold_backward_ops.h>

#include "engine/jobs/copy.h"
#include "ops/common/window_sum.h"

namespace gemscopy::ops {
namespace {

constexpr int64_t kLargestSlideNumber = 1 << 28;  // so that coordinates fit an int

Spread spread_of(const layout::Slide& slide) {
  TORCH_CHECK(std::min({slide.taps, slide.stride, slide.dilation, slide.padding + 1}) > 0);
  TORCH_CHECK(std::max({slide.taps, slide.stride, slide.dilation, slide.padding}) <= kLargestSlideNumber);
  TORCH_CHECK(slide.src_size <= kLargestSlideNumber && slide.reach() <= slide.src_size + 2 * slide.padding);
  return {.kind = SpreadKind::kSlide,
          .src_size = slide.positions(),
          .padding = slide.padding,
          .taps = slide.taps,
          .stride = slide.stride,
          .dilation = slide.dilation};
}

at::DimVector folded_sizes(const Tensor& columns, at::IntArrayRef plane, at::IntArrayRef taps) {
  TORCH_CHECK((columns.dim() == 2 || columns.dim() == 3) && plane.size() == 2 && taps.size() == 2);
  TORCH_CHECK(fits_atens_ints(taps) && columns.size(-2) % (taps[0] * taps[1]) == 0);
  at::DimVector sizes{columns.size(-2) / (taps[0] * taps[1]), plane[0], plane[1]};
  if (columns.dim() == 3) sizes.insert(sizes.begin(), columns.size(0));
  return sizes;
}

struct Col2im : WindowSum {
  Col2im(const Tensor& self, SymIntArrayRef plane, at::IntArrayRef taps, at::IntArrayRef dilation,
         at::IntArrayRef padding, at::IntArrayRef stride)
      : WindowSum(self, folded_sizes(self, C10_AS_INTARRAYREF_SLOW(plane), taps)) {
    TORCH_CHECK(dilation.size() == 2 && padding.size() == 2 && stride.size() == 2);
    const int64_t channels = self.dim() - 2, positions = self.dim() - 1;
    const auto along = [&](int axis) {
      return spread_of({taps[axis], stride[axis], dilation[axis], padding[axis], sizes[positions + axis], 0});
    };
    const Spread y = along(0), x = along(1);
    TORCH_CHECK(self.size(positions) == y.src_size * x.src_size);
    job.dims[channels].place.step = y.taps * x.taps;
    job.dims[positions] = {y, {positions, x.src_size}, {channels, x.taps}};
    job.dims[positions + 1] = {x, {positions, 1}, {channels, 1}};
    job.copied_to = at::MemoryFormat::Contiguous;
    nested_writes = 1;  // aten resizes a tensor like the input
  }

  Route route() const { return route_in_atens_order(!at::isIntegralType(dtype, /*includeBool=*/false)); }
};

// Without a batch, aten resizes `out` to have one, and returns a view.
struct Col2imOut : IntoDenseOut<Col2im, at::_ops::col2im_out> {
  using IntoDenseOut::IntoDenseOut;

  Route route() { return like.dim() == 2 ? Reason::kLayout : IntoDenseOut::route(); }
};

struct UnfoldGradient : WindowSum {
  int64_t dim;

  UnfoldGradient(const Tensor& grad, SymIntArrayRef input_sizes, int64_t wrapped_dim, int64_t size, int64_t step)
      : WindowSum(grad, C10_AS_INTARRAYREF_SLOW(input_sizes)),
        dim(c10::maybe_wrap_dim(wrapped_dim, sizes.size(), /*wrap_scalar=*/false)) {
    const Spread spread = spread_of({size, step, 1, 0, sizes[dim], 0});
    at::DimVector unfolded = sizes;
    unfolded[dim] = spread.src_size;
    unfolded.push_back(size);
    TORCH_CHECK(grad.sizes() == at::IntArrayRef(unfolded));
    job.dims[dim] = {spread, {dim, 1}, {grad.dim() - 1, 1}};
    job.addition = layout::Addition::kRounded;
    nested_writes = 1 + !overlaps();
  }

  const Spread& slide() const { return job.dims[dim].spread; }
  bool overlaps() const { return slide().stride < slide().taps; }

  // Windows that do not overlap are copied, with every bit. aten clears the result first, which only gaps need.
  Route route() const {
    if (overlaps()) return route_in_atens_order(true);
    return slide().src_size * slide().taps == sizes[dim] ? route_if(is_classic(dtype)) : Route::in_parts_if(true);
  }

  void write(const Tensor& dst) const {
    if (overlaps()) return WindowSum::write(dst);
    at::DimVector strides(dst.strides());
    strides.push_back(strides[dim]);
    strides[dim] *= slide().taps;
    const Operand windows(dst, like.sizes(), strides, 0), src(like);
    CopyBuilder{windows, src, windows.to_write(), src.to_read()}.run();
  }
};

GEMSCOPY_OPS(Functional<Col2im, at::_ops::col2im>, Col2imOut, Functional<UnfoldGradient, at::_ops::unfold_backward>);

}  // namespace
}  // namespace gemscopy::ops
