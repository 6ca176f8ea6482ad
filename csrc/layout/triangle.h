// A copy of the upper or the lower triangle of each matrix, which clears the rest.
#pragma once

#include "layout/lockstep.h"

namespace gemscopy::layout {

struct Triangle {
  // The last two sides count an element's row and its column.
  enum Side { kDst, kSrc, kRow, kColumn };

  int width;
  Lockstep views;    // ordered by the destination, and merged. In place, the source has the address 0
  int64_t diagonal;  // the first that belongs to the upper part
  bool is_upper;
  Surroundings src_storage;

  bool is_in_place() const { return views.addresses[kSrc] == 0; }
  // The diagonal among a part's own rows and columns, which start at 0, and no further out than it need be.
  int64_t own_diagonal() const {
    const auto shift = static_cast<int64_t>(views.addresses[kRow] - views.addresses[kColumn]);
    return std::clamp(diagonal + shift, -views.reach(kRow), views.reach(kColumn) + 1);
  }
};

}  // namespace gemscopy::layout
