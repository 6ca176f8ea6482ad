// Turns copies and fills into launches. Sources and destinations must not overlap.
#pragma once

#include <array>

#include "plan/arguments.h"

namespace gemscopy::plan {

void plan_copy(const Copy& copy, Sink& sink);

// The bytes of one element; those past its width are ignored.
using ElementBytes = std::array<uint8_t, kVectorBytes>;

void plan_fill(const View& dst, const ElementBytes& element, Sink& sink);

}  // namespace gemscopy::plan
