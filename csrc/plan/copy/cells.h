// Short rows with small gaps between them, on one side of a copy. See Note [Cells with gaps].
#pragma once

#include "layout/layout.h"

namespace gemscopy::plan {

// Without gaps, a cell is one element.
class Cells {
 public:
  // `side` is Dim::dst or Dim::src.
  Cells(const layout::Dims& dims, int width, int64_t layout::Dim::* side) : bytes(width), pitch(width) {
    int64_t run = width, next = INT64_MAX;
    uint32_t inside = 0;
    for (const layout::Dim* dim; (dim = std::ranges::find(dims, run, side)) != dims.end() && dim->size > 1;) {
      run *= dim->size;
      inside |= 1u << (dim - dims.begin());
    }
    for (const layout::Dim& dim : dims) next = dim.*side > run ? std::min(next, dim.*side) : next;
    if (next > kLongestPitch || next - run >= layout::kSectorBytes) return;
    bytes = run;
    pitch = next;
    inside_ = inside;
  }

  bool has_gaps() const { return pitch != bytes; }
  bool holds(int dim) const { return inside_ >> dim & 1; }
  // What a dimension's stride would be without the gaps, or 0 if it continues no run.
  int64_t closed(int dim, int64_t stride) const {
    return holds(dim) || !has_gaps() ? stride : stride % pitch == 0 ? stride / pitch * bytes : 0;
  }
  // The bytes that whole cells span with their gaps.
  int64_t spanned(int64_t closed_bytes) const { return closed_bytes / bytes * pitch; }

  int64_t bytes, pitch;

 private:
  static constexpr int64_t kLongestPitch = 64;  // a box reads several cells in a row

  uint32_t inside_ = 0;
};

}  // namespace gemscopy::plan
