#include "layout/cut.h"

namespace gemscopy::layout {
namespace {

// Cuts fall on multiples of this where they can, so that both halves keep their alignment and whole tiles.
constexpr int64_t kCutMultiple = 256;

// The dimension with the longest span on a side that is too long. Short ones are spared while the rest will do.
Dim& dim_to_cut(Copy& copy) {
  const bool dst_too_long = copy.dst_extent() > kLaunchLimit;
  if (!dst_too_long && copy.src_extent() <= kLaunchLimit) return *std::ranges::max_element(copy.dims, {}, &Dim::size);
  const auto span = [&](const Dim& dim) { return (dim.size - 1) * (dst_too_long ? dim.dst : dim.src); };
  int64_t short_spans = 0;
  for (const Dim& dim : copy.dims) short_spans += dim.size <= kShortDim ? span(dim) : 0;
  const int64_t spared = short_spans < kLaunchLimit / 8 * 7 ? kShortDim : 0;
  return *std::ranges::max_element(copy.dims, {}, [&](const Dim& dim) { return dim.size > spared ? span(dim) : 0; });
}

}  // namespace

Copy split(Copy& copy) {
  Dim& dim = dim_to_cut(copy);
  const int64_t size = dim.size;
  const int64_t half = size / 2 < kCutMultiple ? size / 2 : size / 2 / kCutMultiple * kCutMultiple;
  dim.size = size - half;
  Copy second = copy;
  second.dst += half * dim.dst;
  second.src += half * dim.src;
  dim.size = half;
  simplify(copy);
  simplify(second);
  return second;
}

}  // namespace gemscopy::layout
