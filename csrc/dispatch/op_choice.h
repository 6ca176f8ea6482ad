// Which ops the override serves, by aten's names. A name covers all of an op's forms, however it is spelt.
#pragma once

#include <gemscopy/gemscopy.h>

#include "ops/common/override_kernel.h"

namespace gemscopy::dispatch {

// The name for the calls of any op that copy between the host and a GPU.
inline constexpr char kHost[] = "host";

// The ops of which some calls are served. Raises c10::ValueError for a name that the override does not serve.
std::map<std::string, ops::Serving> ops_of(const OpChoice& choice);

// The names that a choice comes down to.
std::vector<std::string> names_of(const OpChoice& choice);

// What GEMSCOPY_EXCLUDE leaves. Nothing, after a warning, if it holds an unknown name.
std::optional<OpChoice> choice_of_environment();

}  // namespace gemscopy::dispatch
