// What the kernels need to know about torch's dtypes.
#pragma once

#include <c10/core/Scalar.h>
#include <c10/core/ScalarType.h>

#include <optional>

#include "plan/planner.h"

namespace gemscopy::ops {

// Nothing if no kernel does this cast.
std::optional<plan::Casting> casting_between(c10::ScalarType src, c10::ScalarType dst);

// `value` as one element, with fill_'s range check. Nothing for dtypes that hold no plain numbers.
std::optional<plan::ElementBytes> element_of(const c10::Scalar& value, c10::ScalarType dtype);

}  // namespace gemscopy::ops
