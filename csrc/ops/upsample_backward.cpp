// The gradients of nearest upsampling and of its exact form, under the override alone.
#include <ATen/ops/_upsample_nearest_exact1d_backward_ops.h>
#include <ATen/ops/_upsample_nearest_exact2d_backward_ops.h>
#include <ATen/ops/_upsample_nearest_exact3d_backward_ops.h>
#include <ATen/ops/upsample_nearest1d_backward_ops.h>
#include <ATen/ops/upsample_nearest2d_backward_ops.h>
#include <ATen/ops/upsample_nearest3d_backward_ops.h>
#include <c10/core/MemoryFormat.h>

#include "ops/common/window_sum.h"

namespace gemscopy::ops {
namespace {

struct NearestGradient : WindowSum {
  NearestGradient(const Tensor& grad, at::IntArrayRef upsampled, at::IntArrayRef input_sizes,
                  std::initializer_list<std::optional<double>> factors, bool is_exact)
      : WindowSum(grad, input_sizes) {
    const size_t rank = factors.size();
    TORCH_CHECK(upsampled.size() == rank && sizes.size() == rank + 2 && grad.dim() == std::ssize(sizes));
    TORCH_CHECK(grad.sizes().slice(0, 2) == input_sizes.slice(0, 2) && grad.sizes().slice(2) == upsampled);
    TORCH_CHECK(fits_atens_ints(sizes) && fits_atens_ints(grad.sizes()));
    for (size_t dim = 2; const std::optional<double> factor : factors) {
      const float scale = factor > 0.0 ? static_cast<float>(*factor) : static_cast<float>(grad.size(dim)) / sizes[dim];
      TORCH_CHECK(std::isnormal(scale) && scale * sizes[dim] <= layout::kLaunchLimit);
      job.dims[dim].spread = {
          .kind = SpreadKind::kNearest, .src_size = grad.size(dim), .scale = scale, .is_centred = is_exact};
      ++dim;
    }
    job.copied_to = rank == 2 ? grad.suggest_memory_format() : at::MemoryFormat::Contiguous;
    if (job.copied_to == at::MemoryFormat::Contiguous) return;
    strides = at::IntArrayRef(c10::get_channels_last_strides_2d(sizes));
    // aten copies from a contiguous result, unless its kernel for channels-last images runs.
    nested_writes = grad.is_cuda() && sizes[1] < 4 && sizes[1] != 1 && sizes[2] * sizes[3] != 1;
  }

  Route route() const {
    using enum at::ScalarType;
    if (like.dim() == 4 && like.sizes() == at::IntArrayRef(sizes)) return Route::in_parts_if(true);  // a copy_
    return route_in_atens_order(is_one_of<Half, BFloat16, Float, Double, Byte>(dtype));
  }
};

template <bool kIsExact>
struct UpsampleGradient : NearestGradient {
  UpsampleGradient(const Tensor& grad, SymIntArrayRef upsampled, SymIntArrayRef input_sizes, auto... factors)
      : NearestGradient(grad, C10_AS_INTARRAYREF_SLOW(upsampled), C10_AS_INTARRAYREF_SLOW(input_sizes), {factors...},
                        kIsExact) {}
};

using ExactGradient = UpsampleGradient<true>;
using FlooredGradient = UpsampleGradient<false>;

using namespace at::_ops;
GEMSCOPY_OPS(Functional<ExactGradient, _upsample_nearest_exact1d_backward>,
             IntoDenseOut<ExactGradient, _upsample_nearest_exact1d_backward_grad_input>,
             Functional<ExactGradient, _upsample_nearest_exact2d_backward>,
             IntoDenseOut<ExactGradient, _upsample_nearest_exact2d_backward_grad_input>,
             Functional<ExactGradient, _upsample_nearest_exact3d_backward>,
             IntoDenseOut<ExactGradient, _upsample_nearest_exact3d_backward_grad_input>,
             Functional<FlooredGradient, upsample_nearest1d_backward>,
             IntoDenseOut<FlooredGradient, upsample_nearest1d_backward_grad_input>,
             Functional<FlooredGradient, upsample_nearest2d_backward>,
             IntoDenseOut<FlooredGradient, upsample_nearest2d_backward_grad_input>,
             Functional<FlooredGradient, upsample_nearest3d_backward>,
             IntoDenseOut<FlooredGradient, upsample_nearest3d_backward_grad_input>);

}  // namespace
}  // namespace gemscopy::ops
