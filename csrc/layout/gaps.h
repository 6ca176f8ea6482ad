// The bytes of a buffer that a view of it leaves out.
#pragma once

#include "layout/layout.h"

namespace gemscopy::layout {

// Whether each dimension steps over all that the smaller ones span.
inline bool is_nested(const Copy& view) {
  int64_t span = view.dst_width;
  for (const Dim& dim : view.dims) {
    if (dim.dst < span) return false;
    span += (dim.size - 1) * dim.dst;
  }
  return true;
}

// Visits the gaps around a nested destination in [begin, end), each as a copy from the same place in `other_begin`.
void for_each_gap(const Copy& view, uint64_t begin, uint64_t end, uint64_t other_begin, const auto& visit) {
  const auto visit_gap = [&](uint64_t start, int64_t bytes, const Dims& repeats) {
    if (bytes == 0) return;
    Copy gap{start, other_begin + (start - begin), 1, 1, {}, {}, {}};
    gap.src_storage.is_aligned = other_begin % kVectorBytes == 0;
    gap.dims.push_back({bytes, 1, 1});
    for (const Dim& dim : repeats) gap.dims.push_back({dim.size, dim.dst, dim.dst});
    simplify(gap);
    visit(gap);
  };
  visit_gap(begin, view.dst - begin, {});
  int64_t span = view.dst_width;
  for (int i = 0; i < view.dims.rank(); ++i) {
    Dims between = view.dims.from(i);
    if (--between[0].size > 0) visit_gap(view.dst + span, between[0].dst - span, between);
    span += between[0].size * between[0].dst;
  }
  visit_gap(view.dst + span, end - view.dst - span, {});
}

}  // namespace gemscopy::layout
