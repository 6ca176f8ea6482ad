// Strided views, and the normal form that the planner works on.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>

#include "kernel_kinds.h"

namespace gemscopy::layout {

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

// What a kernel may read beside a view's own bytes.
struct Surroundings {
  bool is_aligned = true;  // the storage starts on a vector, so reading the view's first chunk whole is in bounds
  bool is_mapped = true;   // so are the gaps inside the view. Memory from outside torch may have holes there
};

// A non-empty view. Strides count elements and are not negative; its extent in bytes fits in 63 bits.
struct View {
  uint64_t address;
  int width;
  std::span<const int64_t> sizes;
  std::span<const int64_t> strides;
  Surroundings storage = {};

  int64_t extent() const {
    int64_t elements = 1;
    for (size_t i = 0; i < sizes.size(); ++i) elements += (sizes[i] - 1) * strides[i];
    return elements * width;
  }
};

inline constexpr int kVectorBytes = 16;
inline constexpr int kSectorBytes = 32;  // the unit in which the GPU reads and writes its memory
inline constexpr int kRaw = -1;          // the cast that changes no bit

struct Casting {
  int cast = kRaw;
  bool saturate = false;  // whether overflow into e4m3fn gives its largest value, not NaN
};

// All that a sum needs to know of a dtype. Signed integers have the kind of unsigned ones.
struct Element {
  int width;
  Kind kind;

  bool is_float() const { return kind >= Kind::kFloat; }
};

// Passes for a cast, so that a normal form keeps the widths of its elements.
inline constexpr Casting kUnwidened{.cast = 0};

constexpr int cast_between(Kind src, Kind dst) { return static_cast<int>(src) | static_cast<int>(dst) << kKindBits; }

// The widest word, up to a vector, that divides all of the addresses, strides and lengths that are or-ed into `bits`.
constexpr int widest_word(uint64_t bits) { return 1 << std::countr_zero(bits | kVectorBytes); }

// Whether an outer stride follows on from an inner dimension. Unsigned, since the product may pass 2^63.
constexpr bool continues(uint64_t inner_size, uint64_t inner_stride, uint64_t outer_stride) {
  return inner_size * inner_stride == outer_stride;
}

// Joins the dimensions that continue each other in every tensor, and drops those of size 1. Returns how many are left.
template <class Dimension>
int merge_dims(std::span<Dimension> dims) {
  int rank = 0;
  for (const Dimension& dim : dims) {
    if (dim.size == 1) continue;
    if (rank > 0 && dims[rank - 1].is_continued_by(dim)) {
      dims[rank - 1].size *= dim.size;
    } else {
      dims[rank++] = dim;
    }
  }
  return rank;
}

// A dimension's size, and its strides in bytes.
struct Dim {
  int64_t size, dst, src;

  bool is_continued_by(const Dim& outer) const {
    return continues(size, dst, outer.dst) && continues(size, src, outer.src);
  }
};

// Dimensions, innermost first. They live on the stack, and copying them copies only those in use.
class Dims {
 public:
  static constexpr int kMostDims = 64;  // fewer than 2^63 elements have at most 62 dimensions of size 2 or more

  Dims() {}
  Dims(const Dims& other) { *this = other; }
  Dims& operator=(const Dims& other) {
    rank_ = other.rank_;
    std::copy_n(other.dims_, rank_, dims_);
    return *this;
  }

  int rank() const { return rank_; }
  Dim* begin() { return dims_; }
  Dim* end() { return dims_ + rank_; }
  const Dim* begin() const { return dims_; }
  const Dim* end() const { return dims_ + rank_; }
  Dim& operator[](int i) { return dims_[i]; }
  const Dim& operator[](int i) const { return dims_[i]; }

  void push_back(const Dim& dim) { dims_[rank_++] = dim; }
  void push_front(const Dim& dim);
  void truncate(int rank) { rank_ = rank; }
  void merge() { rank_ = merge_dims(std::span(dims_, rank_)); }
  Dim take(int i);
  Dims from(int first) const;
  int64_t count() const {
    int64_t count = 1;
    for (const Dim& dim : *this) count *= dim.size;
    return count;
  }
  // Orders the dimensions from `first` on by source stride.
  void sort_by_source(int first = 0);

 private:
  int rank_ = 0;
  Dim dims_[kMostDims];
};

// The largest power of two, up to `limit`, that divides `start` and one side's strides of `dims`.
inline int alignment(uint64_t start, std::span<const Dim> dims, int64_t Dim::* stride, int limit) {
  for (const Dim& dim : dims) start |= dim.*stride;
  return 1 << std::countr_zero(start | limit);
}

// A copy in normal form: at least one dimension, ordered by destination stride and merged where
// possible. Raw copies have the widest element that the layout allows.
struct Copy {
  uint64_t dst, src;
  int dst_width, src_width;
  Casting casting;
  Dims dims;
  Surroundings src_storage;

  bool is_raw() const { return casting.cast == kRaw; }
  bool has_contiguous_rows() const { return dims[0].dst == dst_width && dims[0].src == src_width; }
  int64_t dst_extent() const;
  int64_t src_extent() const;
  // The alignment, up to a vector, of the start of every row.
  int dst_alignment() const { return alignment(dst, {dims.begin() + 1, dims.end()}, &Dim::dst, kVectorBytes); }
  int src_alignment() const { return alignment(src, {dims.begin() + 1, dims.end()}, &Dim::src, kVectorBytes); }
};

// `src` must broadcast to `dst`.
Copy normalize(const View& dst, const View& src, Casting casting);

struct Elements {
  int dst_width, src_width;
  Casting casting;
};

// The same, sooner, for contiguous rows of `length` elements that do not overlap in the destination.
Copy normalize_rows(uint64_t dst, uint64_t src, int64_t length, const Dim& rows, const Elements& elements);
// Restores the normal form after a change of sizes or addresses.
void simplify(Copy& copy);

}  // namespace gemscopy::layout
