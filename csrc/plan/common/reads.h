// Estimates of how well a kernel reads the source if it follows the destination's order.
#pragma once

#include "layout/layout.h"

namespace gemscopy::plan {

using namespace layout;

inline constexpr int kWarp = 32;

// The dimension along which the source is densest, broadcasts aside. Unless it is 0, the copy transposes.
int source_inner(const Dims& dims);

// How many cache lines this many neighbours in the destination come from. A warp's load takes a turn for each.
double lines_read(const Copy& copy, int64_t elements);

// How many times each sector of the source is fetched, by programs that each need only a part of it.
double fetches_per_sector(const Copy& copy);

}  // namespace gemscopy::plan
