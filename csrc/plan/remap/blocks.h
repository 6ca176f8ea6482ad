// Remaps that are a few plain copies, which the list job does. Those transpose better than the remap family.
#pragma once

#include "plan/remap/job.h"

namespace gemscopy::plan {

// A roll, or a pad that replicates. False for other rules.
bool has_blocks(const RemapJob& job);
void add_blocks(const RemapJob& job, Plan& plan);

// The copy and the gaps around it, which writes each byte once; or the whole buffer and then the copy.
void add_inset_with_gaps(const Inset& inset, const Pattern& constant, Plan& plan);
void add_inset_over_whole(const Inset& inset, const Pattern& constant, Plan& plan);

}  // namespace gemscopy::plan
