// Which family should run a job, of those that can. The numbers are in thresholds.h.
#pragma once

#include "plan/families/families.h"

namespace gemscopy::plan {

// These need a job that fits one launch.
void add_best_copy(const Copy& copy, const Thresholds& tuned, Plan& plan);
void add_best_fill(const Copy& fill, const Pattern& pattern, const Thresholds& tuned, Plan& plan);
void add_best_remap(const Remap& remap, const Pattern& constant, const Thresholds& tuned, Plan& plan);

// Whether a remap would read its source so badly that moves should do the transposing.
bool is_better_transposed(const Remap& remap, const Thresholds& tuned);

// Whether a remap with constant edges is faster as fills and a copy.
bool is_better_filled(const Remap& remap, const Thresholds& tuned);

// Whether a piece of a list should have its own launch, and not a place in a batch.
bool is_better_alone(const Copy& copy, const Thresholds& tuned);

}  // namespace gemscopy::plan
