// Cuts a layout into parts whose offsets and indices fit in 32 bits. Each kind has `fits_one_launch` and `split`.
#pragma once

#include "layout/layout.h"

namespace gemscopy::layout {

// Half of the int32 range, which leaves kernels room to run past the end of a tile or to double an index.
inline constexpr int64_t kLaunchLimit = int64_t{1} << 30;

// Cutting a dimension this short, such as an image's channels, would leave pieces that interleave.
inline constexpr int64_t kShortDim = 32;

inline bool fits_one_launch(const Copy& copy, int64_t src_limit = kLaunchLimit) {
  int64_t dst_extent = copy.dst_width, src_extent = copy.src_width;
  uint64_t bytes = copy.dst_width;  // it passes the extent only where the destination overlaps itself
  for (const Dim& dim : copy.dims) {
    dst_extent += (dim.size - 1) * dim.dst;
    src_extent += (dim.size - 1) * dim.src;
    if (__builtin_mul_overflow(bytes, dim.size, &bytes)) return false;
  }
  return dst_extent <= kLaunchLimit && src_extent <= src_limit && bytes <= kLaunchLimit;
}

// Leaves a first part in the layout, and returns the rest.
Copy split(Copy& copy);

// Stops at the first visit that gives false, and says whether none did.
template <class Layout>
bool for_each_part(const Layout& whole, const auto& visit) {
  if (fits_one_launch(whole)) return visit(whole);
  Layout rest = whole;
  do {
    Layout first = rest;
    rest = split(first);
    if (!for_each_part(first, visit)) return false;
  } while (!fits_one_launch(rest));
  return visit(rest);
}

}  // namespace gemscopy::layout
