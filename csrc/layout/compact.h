// A move between the positions that a mask selects in a table, and a packed tensor that has a place for each.
#pragma once

#include "layout/lockstep.h"

namespace gemscopy::layout {

struct DenseMask {
  uint64_t address;
  int width;
  int64_t count;
  uint64_t significant;  // the bits that tell an element from zero, repeated to fill 8 bytes
};

struct Compact {
  enum Side { kTable, kPacked };

  bool is_select;  // the table is the source
  int width;
  Lockstep positions;  // the mask's dimensions in their own order, with the table's strides
  Lockstep slice;      // all the others, and the addresses
  int64_t place_step;
  // Of the normal form: the slice's axes inside and outside those of the positions, in the destination.
  Lockstep::Axis row{1, {}}, outer{1, {}};

  // Also takes the widest word. False if the slice has more axes than those two.
  bool normalize();
};

// Where the coordinates of the selected positions go.
struct Coordinates {
  uint64_t address;
  int64_t place_step, dim_step;
  std::span<const int64_t> sizes;  // the mask's
};

}  // namespace gemscopy::layout
