// Copies, fills and lists that always get done: by a job or, where that cannot be, by aten as a counted fallback.
#pragma once

#include "engine/jobs/list.h"

namespace gemscopy::ops {

using namespace engine;

// `src` broadcasts to `dst`. Operands that overlap behave as if copied through a temporary.
void transfer(const Operand& dst, const Operand& src, bool non_blocking = false);
// A copy of a non-empty source, in no more memory than its distinct elements take.
at::Tensor snapshot(const Operand& src);

// As if one after another.
void transfer_in_order(at::ArrayRef<Transfer> transfers, bool non_blocking = false);
// For destinations known to overlap neither each other nor any source.
void transfer_disjoint(at::ArrayRef<Transfer> transfers, bool non_blocking = false);

// Checks that the dtype can hold `value` before it writes.
void write_value(const Operand& dst, const at::Scalar& value);
void write_zeros(const Operand& dst);

// Whether `transfer` passes a number on the CPU in a fill's arguments.
bool is_host_scalar(const Operand& dst, const Operand& src, bool non_blocking);

}  // namespace gemscopy::ops
