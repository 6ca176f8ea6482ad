#include "ops/common/forms.h"

#include <ATen/EmptyTensor.h>
#include <ATen/MemoryOverlap.h>
#include <c10/util/strides.h>

#include "layout/overlap.h"

namespace gemscopy::ops {

Route Body::route_if(bool takes_dtype) const {
  if (!takes_dtype) return Reason::kDtype;
  for (const auto& [input, _] : read) {
    if (input->device() != like.device()) return Reason::kInvalid;
    if (const Obstacle obstacle = kernel_obstacle(*input, *input)) return obstacle;
  }
  return Route::in_parts_if(at::detail::computeStorageNbytesContiguous(sizes, c10::elementSize(dtype)) == 0);
}

Route Body::route_by_result(Route route, c10::function_ref<Obstacle(const Operand&)> obstacle_of) const {
  if (route.obstacle || route.is_in_parts) return route;
  if (given != nullptr) return obstacle_of(*given);
  return obstacle_of({like, sizes, strides.empty() ? c10::contiguous_strides(sizes) : strides, 0});
}

Route route_into(const Tensor& dst, const Body& body, Route route) {
  if (route.obstacle || route.is_in_parts) return route;
  if (dst.scalar_type() != body.dtype || at::has_internal_overlap(dst) == at::MemOverlap::Yes) return Reason::kInvalid;
  check_out(dst, body.sizes, body.like.device());
  const bool is_resized = dst.sizes() != at::IntArrayRef(body.sizes);
  for (const auto& [input, may_be_result] : body.read) {
    if (is_resized && dst.is_alias_of(*input)) return Reason::kOverlap;
    if (dst.numel() == 0 || (may_be_result && is_same_data(dst, *input))) continue;
    if (layout::may_overlap(Operand(dst).to_describe(), Operand(*input).to_describe())) return Reason::kOverlap;
  }
  return kernel_obstacle(dst, dst);
}

}  // namespace gemscopy::ops
