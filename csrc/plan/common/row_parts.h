// Cuts unaligned rows into parts, for the kernels that add. See Note [Elements apart].
#pragma once

#include "plan/job.h"

namespace gemscopy::plan {

// Null for elements that have none.
inline const Variant* adder_of_parts(Family family, Element element) {
  return cheapest(variants_of(family, element.width, element.width), false, 0,
                  [&](const Variant& one) { return one.kind == element.kind && one.block_b != 0 ? 0 : kUnfit; });
}

// Leaves the first part of the innermost axis, and returns the kernel's argument.
inline std::array<int32_t, 4> cut_into_parts(Lockstep& views, const Variant& variant) {
  auto& [size, strides] = views[0];
  const int32_t length = std::exchange(size, ceil_div(size, variant.block_b)), part = size;
  strides[variant.sides - 1] = 1;
  return {length, part, static_cast<int32_t>(part * strides[0]), static_cast<int32_t>(part * strides[1])};
}

}  // namespace gemscopy::plan
