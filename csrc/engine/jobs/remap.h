// The remap job, for a tensor. Its result is dense.
#pragma once

#include "engine/runtime/executor.h"
#include "engine/tensors/operand.h"

namespace gemscopy::engine {

using layout::Rule;

// Neither the source nor the result is empty, and the source has no obstacle to a copy.
struct RemapBuilder {
  const at::Tensor& src;
  at::DimVector sizes, strides;  // the result's
  c10::SmallVector<Rule, 6> rules;
  plan::ElementBytes constant{};
  bool must_read_well = false;  // or aten's kernel is the faster

  // Starts as a copy, without strides.
  explicit RemapBuilder(const at::Tensor& src) : src(src), sizes(src.sizes()), rules(src.dim()) {}

  // Call it once the sizes are known. Raises if they overflow.
  void lay_out(at::MemoryFormat format);
  // Where aten's kernel copies the source into this format first, so may we.
  void allow_temporary(at::MemoryFormat format);

  Obstacle obstacle() const;
  at::Tensor run() const;
  // `dst` has the result's sizes and strides, and is as aligned as a new tensor's vectors.
  void write(const at::Tensor& dst) const;

 protected:
  // The normal form is made once, so the builder must be complete by the first call.
  plan::RemapJob job(uint64_t dst, uint64_t backdrop = 0) const;

 private:
  at::DimVector temporary_strides_;
  mutable std::optional<layout::Remap> normal_;
};

}  // namespace gemscopy::engine
