// Cheap proofs that views share no byte. "May overlap" means only that none was found.
#pragma once

#include <vector>

#include "plan/layout.h"

namespace gemscopy::plan {

bool may_overlap(const View& a, const View& b);

// Whether any destination may overlap another destination or a source, in O(n log n).
bool any_may_overlap(std::span<const View> destinations, std::span<const View> sources);

}  // namespace gemscopy::plan
