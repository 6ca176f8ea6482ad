// Moves and fills operands whose arguments have been checked: on our kernels, or by a counted fallback.
#pragma once

#include "ops/operand.h"
#include "ops/stats.h"
#include "plan/layout.h"

namespace gemscopy::ops {

struct Transfer {
  Operand dst, src;  // src broadcasts to dst
};

// Obstacles that the tensors' dtypes and bits raise, wherever they are.
Obstacle element_obstacle(const at::Tensor& dst, const at::Tensor& src);
Obstacle copy_obstacle(const at::Tensor& dst, const at::Tensor& src);
Obstacle fill_obstacle(const at::Tensor& dst);

// A 0-dim CPU source can travel in the kernel's arguments. Not so a pinned one, which an earlier
// asynchronous copy may still be writing, nor a non-blocking cast, which aten does on the GPU.
bool is_host_scalar(const Operand& dst, const Operand& src, bool non_blocking);

// Overlapping operands behave as if copied through a temporary.
void transfer(const Operand& dst, const Operand& src, bool non_blocking = false);
// As if one after another.
void transfer_in_order(at::ArrayRef<Transfer> transfers, bool non_blocking = false);
// For destinations known to overlap neither each other nor any source.
void transfer_disjoint(at::ArrayRef<Transfer> transfers, bool non_blocking = false);

bool may_overlap(const Operand& dst, const Operand& src);

enum class Overlap {
  kNone,
  kSameData,  // there is nothing to do
  kInPlace,   // each element is read by the thread that then overwrites it
  kHazard,
};

// The operands are not empty.
Overlap overlap_of(const Operand& dst, const Operand& src);
Overlap overlap_of(const Operand& dst, const Operand& src, const plan::View& written, const plan::View& read);

// The part of a source that a temporary must hold, and the strides that show a contiguous copy of it as the source.
struct Distinct {
  at::DimVector sizes, strides, strides_in_copy;

  explicit Distinct(const Operand& src);
};

// A copy of a non-empty source, in no more memory than its distinct elements take.
at::Tensor snapshot(const Operand& src);

// Checks that the dtype can hold `value` before it writes.
void write_value(const Operand& dst, const at::Scalar& value);
void write_zeros(const Operand& dst);

}  // namespace gemscopy::ops
