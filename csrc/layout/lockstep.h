// Several views of one shape, which a kernel walks together.
#pragma once

#include <array>
#include <optional>
#include <utility>

#include "layout/cut.h"

namespace gemscopy::layout {

class Lockstep {
 public:
  static constexpr int kMostSides = 8, kMostAxes = 26;

  // Strides count bytes. Those of an unused side are 0.
  struct Axis {
    int64_t size;
    std::array<int64_t, kMostSides> strides;

    bool is_continued_by(const Axis& outer) const {
      return std::ranges::equal(strides, outer.strides, [&](int64_t a, int64_t b) { return continues(size, a, b); });
    }
  };

  std::array<uint64_t, kMostSides> addresses{};

  // Innermost first.
  std::span<Axis> axes() { return {axes_.data(), rank_}; }
  std::span<const Axis> axes() const { return {axes_.data(), rank_}; }
  int rank() const { return rank_; }
  Axis& operator[](int i) { return axes_[i]; }
  const Axis& operator[](int i) const { return axes_[i]; }

  void push_back(const Axis& axis) { axes_[rank_++] = axis; }
  void insert(int i, const Axis& axis);
  Axis take(int i);
  // Leaves at least one axis.
  void merge();
  // The same, once they are in the order of the first side's strides.
  void sort_and_merge();
  // Lets the axis follow about `run` elements of those inside it. If that cuts one of them, returns what is left over.
  std::optional<Lockstep> bring_forward(int axis, int64_t run);

  int64_t count() const;
  // From the side's first element to its last.
  int64_t reach(int side) const;
  // The alignment, up to a vector, of the start of each of the side's rows.
  int row_alignment(int side) const;
  // Whether the side's elements follow each other without a gap.
  bool is_dense(int side, int width) const;

  bool fits_one_launch() const;
  // Keeps the first half, and returns the second.
  Lockstep halve();

 private:
  size_t rank_ = 0;
  std::array<Axis, kMostAxes> axes_{};
};

// An insertion sort for a comparison that may not know: `disorder` is positive, negative or 0. This is aten's way to
// order dimensions, and since the comparison is no strict order, another sort would give other results.
template <class T>
void sort_where_known(std::span<T> items, const auto& disorder) {
  for (int next = 1; next < std::ssize(items); ++next) {
    for (int at = next, before = next - 1; before >= 0; --before) {
      const int verdict = disorder(items[before], items[at]);
      if (verdict < 0) break;
      if (verdict > 0) std::swap(items[before], items[std::exchange(at, before)]);
    }
  }
}

template <class Layout>
concept InLockstep = std::same_as<decltype(Layout::views), Lockstep>;

bool fits_one_launch(const InLockstep auto& layout) { return layout.views.fits_one_launch(); }

auto split(InLockstep auto& layout) {
  auto rest = layout;
  rest.views = layout.views.halve();
  return rest;
}

}  // namespace gemscopy::layout
