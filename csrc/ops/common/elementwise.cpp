#include "ops/common/elementwise.h"

#include <c10/core/Contiguity.h>

#include <numeric>

#include "layout/lockstep.h"
#include "ops/common/route.h"

namespace gemscopy::ops {
namespace {

bool is_channels_last(const Geometry& operand) {
  return c10::_compute_channels_last_contiguous_2d<int64_t>(operand.sizes, operand.strides);
}

// Positive if `inner` should lie outside `outer`, negative if it should not, and 0 if no operand says.
int disorder(int64_t inner, int64_t outer, at::IntArrayRef sizes, std::span<const Geometry> operands) {
  for (const Geometry& operand : operands) {
    const auto stride_of = [&](int64_t dim) -> int64_t {
      const int64_t own = dim - std::ssize(sizes) + std::ssize(operand.sizes);
      return own >= 0 && operand.sizes[own] == sizes[dim] ? operand.strides[own] : 0;
    };
    const int64_t a = stride_of(inner), b = stride_of(outer);
    if (a == 0 || b == 0) continue;
    if (a != b) return a < b ? -1 : 1;
    if (sizes[inner] > sizes[outer]) return 1;
  }
  return 0;
}

}  // namespace

bool Geometry::is_contiguous() const {
  return c10::_compute_contiguous<int64_t>(sizes, strides, c10::multiply_integers(sizes));
}

// GCC takes the growing of an empty c10::SmallVector for a read of it.
C10_DIAGNOSTIC_PUSH_AND_IGNORED_IF_DEFINED("-Wmaybe-uninitialized")
[[gnu::flatten]] bool Geometry::is_dense() const {
  return c10::_compute_non_overlapping_and_dense<int64_t>(sizes, strides);
}
C10_DIAGNOSTIC_POP()

at::DimVector elementwise_strides(at::IntArrayRef sizes, std::span<const Geometry> operands) {
  const auto all = [&](const auto& holds) { return std::ranges::all_of(operands, holds); };
  if (all([&](const Geometry& operand) { return sizes == at::IntArrayRef(operand.sizes); })) {
    if (all(&Geometry::is_contiguous)) return {};
    if (all(is_channels_last)) return at::DimVector(at::IntArrayRef(c10::get_channels_last_strides_2d(sizes)));
    const Geometry& first = operands[0];
    if (first.is_dense() && all([&](const Geometry& other) { return other.strides == first.strides; })) {
      return first.strides;
    }
  }
  std::array<int64_t, kMostDimsInAten> room;
  const auto order = std::span(room).first(sizes.size());
  std::iota(order.rbegin(), order.rend(), 0);
  layout::sort_where_known(order,
                           [&](int64_t inner, int64_t outer) { return disorder(inner, outer, sizes, operands); });
  if (std::ranges::is_sorted(order, std::greater())) return {};
  std::array<int64_t, kMostDimsInAten> strides;
  for (int64_t stride = 1; const int64_t dim : order) strides[dim] = std::exchange(stride, stride * sizes[dim]);
  return at::DimVector(at::IntArrayRef(strides.data(), sizes.size()));
}

}  // namespace gemscopy::ops
