// A move that takes each element from the first source where a mask is set, and from the second elsewhere.
#pragma once

#include "layout/lockstep.h"

namespace gemscopy::layout {

struct Masked {
  enum Side { kDst, kMask, kFirst, kSecond };
  static constexpr Side kSources[] = {kFirst, kSecond}, kRead[] = {kMask, kFirst, kSecond};

  int width;
  Lockstep views;  // a source that has the address 0 is a constant
  std::array<Surroundings, kSecond + 1> storages;

  int width_of(Side side) const { return side == kMask ? 1 : width; }
  bool is_constant(Side side) const { return views.addresses[side] == 0; }
  bool is_dst(Side side) const {
    const auto agrees = [&](const Lockstep::Axis& axis) { return axis.strides[side] == axis.strides[kDst]; };
    return views.addresses[side] == views.addresses[kDst] && std::ranges::all_of(views.axes(), agrees);
  }

  // Whether two of the destination's elements may be one, as in overlapping windows. Needs the normal form.
  bool may_overlap_itself() const {
    int64_t reach = width;
    return std::ranges::any_of(views.axes(), [&](const Lockstep::Axis& axis) {
      return axis.size > 1 && axis.strides[kDst] < std::exchange(reach, reach + (axis.size - 1) * axis.strides[kDst]);
    });
  }

  void normalize() {
    std::ranges::sort(views.axes(), {}, &Lockstep::Axis::strides);
    views.merge();
  }
};

}  // namespace gemscopy::layout
