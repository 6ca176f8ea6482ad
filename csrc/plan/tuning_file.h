// The text in which a user keeps thresholds. docs/tuning.md describes it.
#pragma once

#include <istream>

#include "plan/tuning.h"

namespace gemscopy::plan {

// Sets the thresholds that the text names. If a line is bad it sets none, and says which and why.
std::optional<std::string> read_tuning(std::istream& text, Tuning& tuning);

}  // namespace gemscopy::plan
