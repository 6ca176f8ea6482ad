// Which family runs an indexed or a masked move.
#pragma once

#include "plan/families/families.h"

namespace gemscopy::plan {

// The jobs must be in normal form. A fill writes `constant`.
Plan plan_indexed(const Indexed& job, const Pattern& constant, const Thresholds& tuned);
Plan plan_masked(const Masked& job, const Constants& constants, const Thresholds& tuned);

}  // namespace gemscopy::plan
