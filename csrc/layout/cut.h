// Cuts copies into pieces whose offsets and indices fit in 32 bits.
#pragma once

#include "layout/layout.h"

namespace gemscopy::layout {

// Half of the int32 range, which leaves kernels room to run past the end of a tile or to double an index.
inline constexpr int64_t kLaunchLimit = int64_t{1} << 30;

bool fits_one_launch(const Copy& copy);
// Leaves the first half in `copy` and returns the second.
Copy halve(Copy& copy);

template <class Visit>
void for_each_piece(const Copy& copy, const Visit& visit) {
  if (fits_one_launch(copy)) return visit(copy);
  Copy first = copy;
  const Copy second = halve(first);
  for_each_piece(first, visit);
  for_each_piece(second, visit);
}

}  // namespace gemscopy::layout
