// The move job: one checked view into another, on our kernels or by a counted fallback.
#pragma once

#include "engine/machine.h"
#include "engine/operand.h"

namespace gemscopy::engine {

// Obstacles that the tensors' dtypes and bits raise, wherever they are.
Obstacle element_obstacle(const at::Tensor& dst, const at::Tensor& src);
Obstacle copy_obstacle(const at::Tensor& dst, const at::Tensor& src);

// How a move of non-empty operands is done. Both `transfer` and `explain` follow it.
struct Way {
  enum Kind {
    kNothing,  // the operands are the same data
    kDirect,
    kThroughTemporary,
    kShift,   // block by block, through a small temporary
    kAsFill,  // a number on the CPU travels in the kernel's arguments
  };

  Kind kind;
  Obstacle obstacle;
};

Way way_of(const Operand& dst, const Operand& src, const layout::View& written, const layout::View& read,
           bool non_blocking = false);

// The operands must have no element obstacle.
layout::Casting casting_between(const at::Tensor& dst, const at::Tensor& src, const Machine& machine);
layout::Copy normal_form(const at::Tensor& dst, const at::Tensor& src, const layout::View& written,
                         const layout::View& read, const Machine& machine);

// `src` broadcasts to `dst`. Operands that overlap behave as if copied through a temporary.
void transfer(const Operand& dst, const Operand& src, bool non_blocking = false);

// The part of a source that a temporary must hold, and the strides that show a contiguous copy of it as the source.
struct Distinct {
  at::DimVector sizes, strides, strides_in_copy;

  explicit Distinct(const Operand& src);
};

// A copy of a non-empty source, in no more memory than its distinct elements take.
at::Tensor snapshot(const Operand& src);

}  // namespace gemscopy::engine
