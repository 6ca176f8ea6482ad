#include "layout/lockstep.h"

namespace gemscopy::layout {
namespace {

using Axis = Lockstep::Axis;

int64_t longest_reach(const Axis& axis) { return (axis.size - 1) * std::ranges::max(axis.strides); }

}  // namespace

Axis Lockstep::take(int i) {
  const Axis taken = axes_[i];
  std::shift_left(axes_.begin() + i, axes_.begin() + rank_--, 1);
  return taken;
}

void Lockstep::merge() {
  rank_ = merge_dims(axes());
  if (rank_ == 0) push_back({1, {}});
}

void Lockstep::sort_and_merge() {
  std::ranges::sort(axes(), {}, [](const Axis& axis) { return axis.strides[0]; });
  merge();
}

void Lockstep::insert(int i, const Axis& axis) {
  push_back(axis);
  std::rotate(&axes_[i], &axes_[rank_ - 1], &axes_[rank_ - 1] + 1);
}

std::optional<Lockstep> Lockstep::bring_forward(int axis, int64_t run) {
  int place = 0;
  for (; place < axis && run > 1 && axes_[place].size < 2 * run; ++place) run = ceil_div(run, axes_[place].size);
  if (place == axis || rank_ == kMostAxes) return std::nullopt;
  Axis* const next = &axes_[place + (run > 1)];
  std::rotate(next, &axes_[axis], &axes_[axis] + 1);
  if (run == 1) return std::nullopt;

  const int64_t piece = std::bit_ceil<uint64_t>(run), whole = axes_[place].size / piece * piece;
  Lockstep rest = *this;
  rest[place].size -= whole;
  Axis pieces{whole / piece, {}};
  for (int side = 0; side < kMostSides; ++side) {
    rest.addresses[side] += whole * axes_[place].strides[side];
    pieces.strides[side] = piece * axes_[place].strides[side];
  }
  axes_[place].size = piece;
  insert(next + 1 - axes_.data(), pieces);
  merge();
  if (rest[place].size == 0) return std::nullopt;
  rest.merge();
  return rest;
}

int64_t Lockstep::count() const {
  int64_t count = 1;
  for (const Axis& axis : axes()) count *= axis.size;
  return count;
}

int64_t Lockstep::reach(int side) const {
  int64_t bytes = 0;
  for (const Axis& axis : axes()) bytes += (axis.size - 1) * axis.strides[side];
  return bytes;
}

int Lockstep::row_alignment(int side) const {
  uint64_t bits = addresses[side];
  for (const Axis& axis : axes().subspan(1)) bits |= axis.strides[side];
  return widest_word(bits);
}

bool Lockstep::is_dense(int side, int width) const {
  int64_t run = width;
  for (const Axis& axis : axes()) {
    if (axis.strides[side] != run) return false;
    run *= axis.size;
  }
  return true;
}

bool Lockstep::fits_one_launch() const {
  // Where a table repeats its rows, no reach bounds the count, and kernels double theirs.
  if (count() > kLaunchLimit / 2) return false;
  for (int side = 0; side < kMostSides; ++side) {
    if (reach(side) >= kLaunchLimit) return false;
  }
  return true;
}

Lockstep Lockstep::halve() {
  Axis* cut = &*std::ranges::max_element(axes(), {}, longest_reach);
  if (longest_reach(*cut) < kLaunchLimit / kMostAxes) cut = &*std::ranges::max_element(axes(), {}, &Axis::size);
  const int64_t half = cut->size > 2 * kSectorBytes ? cut->size / 2 / kSectorBytes * kSectorBytes : cut->size / 2;
  Lockstep second = *this;
  second[cut - axes_.data()].size -= half;
  for (int side = 0; side < kMostSides; ++side) second.addresses[side] += half * cut->strides[side];
  cut->size = half;
  merge();
  second.merge();
  return second;
}

}  // namespace gemscopy::layout
