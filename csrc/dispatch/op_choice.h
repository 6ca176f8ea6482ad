// Which ops the override serves, by aten's names without their overloads.
#pragma once

#include <gemscopy/gemscopy.h>

#include <set>

namespace gemscopy::dispatch {

// Raises c10::ValueError for a name that the override does not serve.
std::set<std::string> ops_of(const OpChoice& choice);

// What GEMSCOPY_EXCLUDE leaves. Nothing, after a warning, if it holds an unknown name.
std::optional<OpChoice> choice_of_environment();

}  // namespace gemscopy::dispatch
