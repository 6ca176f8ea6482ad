// A result each of whose elements is the sum of the source's that the forward op made from it.
#pragma once

#include "layout/lockstep.h"

namespace gemscopy::layout {

// How the forward op spread the elements along one dimension. Strides count bytes.
struct Spread {
  static constexpr int64_t kLargestDilation = 1 << 14;  // so that its square fits a kernel's int

  SpreadKind kind = SpreadKind::kNone;
  int64_t size = 1, dst = 0;
  int64_t src_size = 1, src = 0;  // for a slide, of its positions
  int64_t padding = 0;            // before the first element
  // Nearest upsampling: the terms of c begin at ceil(c * scale), or if centred at ceil(c * scale - 0.5).
  float scale = 0;
  bool is_centred = false;
  // A slide, as in windows.h.
  int64_t taps = 1, tap_src = 0, stride = 1, dilation = 1;

  int64_t most_terms() const;
  int64_t src_reach() const { return (src_size - 1) * src + (taps - 1) * tap_src; }
};

// `Addition` is generated from kernels/window_sum.py. With kWide, floats are added with at least float32's precision,
// and rounded at the end. kRounded rounds after each term. kFlushed is kWide, but a float32 has no subnormal numbers.
struct WindowSum {
  enum Side { kDst, kSrc };

  Lockstep linear;                // the dimensions without a spread
  std::array<Spread, 3> spreads;  // the terms are added along the first, then the second
  Element element;
  Addition addition;

  // Orders and merges the linear dimensions. Where whole runs of elements slide together, those become one too.
  void normalize();
  int64_t product(int64_t (*of_spread)(const Spread&)) const;
  int64_t plane_size() const;
  // Whether a linear axis is the result's innermost dimension.
  bool is_innermost(int axis) const;
  // The linear axis along which a side can be accessed in whole vectors, if any.
  std::optional<int> vector_axis(Side side) const;
  // In bytes, about how far apart the source's elements are for neighbours in the result.
  int64_t src_step() const;
};

bool fits_one_launch(const WindowSum& sum);
WindowSum split(WindowSum& sum);

}  // namespace gemscopy::layout
