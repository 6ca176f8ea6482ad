// Which family should run a copy or a fill, of those that can. The numbers are in thresholds.h.
#pragma once

#include "plan/families/families.h"

namespace gemscopy::plan {

// These need a job that fits one launch.
void add_best_copy(const Copy& copy, const Thresholds& tuned, Plan& plan);
void add_best_fill(const Copy& fill, const Pattern& pattern, const Thresholds& tuned, Plan& plan);

}  // namespace gemscopy::plan
