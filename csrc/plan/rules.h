// Which family should run a job, of those that can. The numbers are in thresholds.h.
#pragma once

#include "plan/families/families.h"

namespace gemscopy::plan {

// These need a job that fits one launch.
void add_best_copy(const Copy& copy, const Thresholds& tuned, Plan& plan);
void add_best_fill(const Copy& fill, const Pattern& pattern, const Thresholds& tuned, Plan& plan);

// Whether a piece of a list should have its own launch, and not a place in a batch.
bool is_better_alone(const Copy& copy, const Thresholds& tuned);

}  // namespace gemscopy::plan
