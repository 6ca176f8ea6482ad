// What the gradients of pads, upsampling and sliding windows share.
#pragma once

#include "engine/jobs/window_sum.h"
#include "ops/common/forms.h"

namespace gemscopy::ops {

struct WindowSum : Body {
  WindowSumBuilder job;

  // Only the override makes these, so aten words the errors.
  WindowSum(const Tensor& grad, at::IntArrayRef result_sizes) : Body(grad), job(result_sizes.size()) {
    TORCH_CHECK(grad.numel() != 0 && std::ssize(result_sizes) <= kMostDimsInAten);
    TORCH_CHECK(std::ranges::all_of(result_sizes, [](int64_t size) { return size > 0; }));
    sizes = result_sizes;
    read = {{&grad}};
  }

  Route route_in_any_order(bool takes_dtype) const {
    return route_by_result(route_if(takes_dtype && summed_element(dtype)),
                           [&](const Operand& result) { return job.obstacle(result, like); });
  }

  Route route_in_atens_order(bool takes_dtype) const {
    const Route route = route_in_any_order(takes_dtype);
    return route.obstacle ? route : sum_order_obstacle(like.device());
  }

  void write(const Tensor& dst) const { job.run(dst, like); }
};

// Some of aten's kernels take every `out` to be contiguous, and some resize one without a warning.
template <class B, class Op>
struct IntoDenseOut : IntoOut<B, Op> {
  using IntoOut<B, Op>::IntoOut;

  Route route() {
    const Tensor& out = this->out;
    const bool is_laid_out = B::strides.empty() ? out.is_contiguous() : out.strides() == at::IntArrayRef(B::strides);
    const bool is_plain = out.numel() == 0 || (out.sizes() == at::IntArrayRef(B::sizes) && is_laid_out);
    const Route route = IntoOut<B, Op>::route();
    return is_plain || route.is_atens() ? route : Reason::kLayout;
  }
};

}  // namespace gemscopy::ops
