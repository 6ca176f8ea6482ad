// How the pieces of a list should run. The numbers are in thresholds.h.
#pragma once

#include "plan/families/families.h"

namespace gemscopy::plan {

// For sources that lie side by side. The first is a quick test, made before they are looked at.
bool may_interleave(int64_t bytes, int64_t row_bytes, size_t sources, const Thresholds& tuned);
bool is_better_interleaved(const Join& join, const Thresholds& tuned);

// Gives a piece its own launch, if that is better than a place in a batch. It must fit one.
bool add_if_better_alone(const Copy& copy, const Thresholds& tuned, Plan& plan);

// Whether so many small pieces, each of `rows` rows, take longer to hand to the GPU than to copy.
bool is_host_bound(int64_t pieces, int64_t bytes, int64_t rows, const Thresholds& tuned);

}  // namespace gemscopy::plan
