// Argument checks that several ops share. None changes anything.
#pragma once

#include "ops/common/names.h"

namespace gemscopy::ops {

// What aten's copy_ refuses: a destination that repeats elements, partial overlap, shapes that do not broadcast.
void check_copy(const Tensor& dst, const Tensor& src);
void check_broadcast(const Tensor& dst, const Tensor& src);

// Whether a version bump would raise, which aten finds out only after it has written.
bool is_read_only(const Tensor& tensor);
void check_writable(TensorList written);

}  // namespace gemscopy::ops
