#include "ops/common/forms.h"

#include <ATen/EmptyTensor.h>
#include <ATen/MemoryOverlap.h>
#include <c10/util/strides.h>

#include "engine/host/link.h"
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

Route Body::route_to_count(Route route) const {
  return route.is_atens() || !is_capturing(like.device()) ? route : Reason::kGraphCapture;
}

Route Body::route_by_result(Route route, c10::function_ref<Obstacle(const Operand&)> obstacle_of) const {
  if (route.is_atens()) return route;
  if (given != nullptr) return obstacle_of(*given);
  return obstacle_of({like, sizes, strides.empty() ? c10::contiguous_strides(sizes) : strides, 0});
}

Route route_into(const Tensor& dst, const Body& body, Route route) {
  if (route.is_atens()) return route;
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

Route route_into_unsized(const Tensor& dst, const Body& body, Route route) {
  if (route.is_atens()) return route;
  if (dst.scalar_type() != body.dtype || dst.device() != body.like.device() ||
      at::has_internal_overlap(dst) == at::MemOverlap::Yes)
    return Reason::kInvalid;
  if (std::ranges::any_of(body.read, [&](const Input& input) { return dst.is_alias_of(*input.tensor); }))
    return Reason::kOverlap;
  return dst.storage().resizable() ? kernel_obstacle(dst, dst) : Reason::kForeignMemory;
}

Obstacle like_result_obstacle(const Tensor& out, const Tensor& src, const Geometry& result) {
  if (out.dtype() != src.dtype()) return Reason::kInvalid;
  check_out(out, result.sizes, src.device());
  if (out.is_alias_of(src)) return Reason::kOverlap;
  if (const Obstacle obstacle = kernel_obstacle(out, out)) return obstacle;
  const bool is_like = out.sizes() == at::IntArrayRef(result.sizes) && out.strides() == at::IntArrayRef(result.strides);
  const bool is_aligned = Operand(out).to_describe().address % layout::kVectorBytes == 0;
  return (is_like || out.numel() == 0) && is_aligned ? Obstacle() : Reason::kLayout;
}

}  // namespace gemscopy::ops
