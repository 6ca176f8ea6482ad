// The families that follow indices. Each takes a job that fits one launch, and gives false if no variant can run it.
#pragma once

#include "plan/plan.h"

namespace gemscopy::plan {

// By words. It can run every job.
bool add_indexed(const Indexed& job, const Pattern& constant, Plan& plan);
// By unaligned rows: of a lookup, and of a write.
bool add_indexed_joined(const Indexed& job, Plan& plan);
bool add_indexed_ragged(const Indexed& job, const Pattern& constant, Plan& plan);
// Within rows that wait in shared memory, in about so many programs or more.
bool add_indexed_staged(const Indexed& job, double programs, Plan& plan);

}  // namespace gemscopy::plan
