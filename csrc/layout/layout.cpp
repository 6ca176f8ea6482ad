#include "layout/layout.h"

#include <bit>

namespace gemscopy::layout {
namespace {

int64_t extent(int width, const Dims& dims, int64_t Dim::* stride) {
  int64_t bytes = width;
  for (const Dim& dim : dims) bytes += (dim.size - 1) * dim.*stride;
  return bytes;
}

// Stable and free of allocation, and the fastest for a handful of dimensions.
template <class Less>
void insertion_sort(Dim* first, Dim* last, Less less) {
  for (Dim* next = first; next < last; ++next) {
    for (Dim* at = next; at > first && less(at[0], at[-1]); --at) std::swap(at[0], at[-1]);
  }
}

void widen(Copy& copy) {
  const int64_t row_bytes = copy.dims[0].size * copy.dst_width;
  const int word = widest_word(row_bytes | copy.dst_alignment() | copy.src_alignment());
  copy.dst_width = copy.src_width = word;
  copy.dims[0] = {row_bytes >> std::countr_zero<unsigned>(word), word, word};
  if (row_bytes == word && copy.dims.rank() > 1) copy.dims.take(0);
}

}  // namespace

void Dims::push_front(const Dim& dim) {
  std::copy_backward(begin(), end(), end() + 1);
  dims_[0] = dim;
  ++rank_;
}

Dim Dims::take(int i) {
  const Dim taken = dims_[i];
  std::copy(begin() + i + 1, end(), begin() + i);
  --rank_;
  return taken;
}

Dims Dims::from(int first) const {
  Dims rest;
  for (int i = first; i < rank_; ++i) rest.push_back(dims_[i]);
  return rest;
}

void Dims::sort_by_source(int first) {
  insertion_sort(begin() + first, end(), [](const Dim& a, const Dim& b) { return a.src < b.src; });
}

int64_t Copy::dst_extent() const { return extent(dst_width, dims, &Dim::dst); }
int64_t Copy::src_extent() const { return extent(src_width, dims, &Dim::src); }

void simplify(Copy& copy) {
  insertion_sort(copy.dims.begin(), copy.dims.end(), [](const Dim& a, const Dim& b) { return a.dst < b.dst; });
  copy.dims.merge();
  if (copy.dims.rank() == 0) copy.dims.push_back({1, copy.dst_width, copy.src_width});
  if (copy.is_raw() && copy.has_contiguous_rows()) widen(copy);
}

Copy normalize_rows(uint64_t dst, uint64_t src, int64_t length, const Dim& rows, const Elements& elements) {
  Copy copy;  // not in braces, which would clear all of its unused dimensions
  copy.dst = dst;
  copy.src = src;
  copy.dst_width = elements.dst_width;
  copy.src_width = elements.src_width;
  copy.casting = elements.casting;
  const Dim row{length, copy.dst_width, copy.src_width};
  if (rows.size == 1 || row.is_continued_by(rows)) {
    copy.dims.push_back({length * rows.size, row.dst, row.src});
  } else {
    if (length > 1) copy.dims.push_back(row);
    copy.dims.push_back(rows);
  }
  if (copy.is_raw() && copy.has_contiguous_rows()) widen(copy);
  return copy;
}

Copy normalize(const View& dst, const View& src, Casting casting) {
  Copy copy;  // not in braces, which would clear all of its unused dimensions
  copy.dst = dst.address;
  copy.src = src.address;
  copy.dst_width = dst.width;
  copy.src_width = src.width;
  copy.casting = casting;
  copy.src_storage = src.storage;
  for (size_t inner = 1; inner <= dst.sizes.size(); ++inner) {
    const size_t d = dst.sizes.size() - inner;
    // A destination stride of 0 writes one place many times, and once is enough.
    if (dst.sizes[d] == 1 || dst.strides[d] == 0) continue;
    const size_t s = src.sizes.size() - inner;
    const bool broadcast = inner > src.sizes.size() || src.sizes[s] == 1;
    copy.dims.push_back({dst.sizes[d], dst.strides[d] * dst.width, broadcast ? 0 : src.strides[s] * src.width});
  }
  simplify(copy);
  return copy;
}

}  // namespace gemscopy::layout
