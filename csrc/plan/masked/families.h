// The families that choose by a mask. Each takes a job that fits one launch, and gives false if no variant can run it.
#pragma once

#include "layout/masked.h"
#include "plan/plan.h"

namespace gemscopy::plan {

using Constants = std::array<Pattern, 2>;  // for the sources that are none

bool add_masked_vectors(const Masked& job, const Constants& constants, Plan& plan);
// It can run every job. If it `waits` for the mask, it loads only the source that the mask chooses.
bool add_masked_elements(const Masked& job, const Constants& constants, bool waits, Plan& plan);
// Across the ends of unaligned rows.
bool add_masked_joined(const Masked& job, const Constants& constants, Plan& plan);

}  // namespace gemscopy::plan
