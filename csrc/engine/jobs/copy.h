// The copy and overlap jobs, for two views on one device.
#pragma once

#include "engine/tensors/obstacles.h"
#include "engine/tensors/operand.h"

namespace gemscopy::engine {

// A copy of non-empty operands on one device. `src` broadcasts to `dst`, and the views are theirs.
struct CopyBuilder {
  enum Overlap {
    kNone,      // or a cast in place, in which the thread that overwrites an element has read it first
    kSameData,  // so there is nothing to do
    kPartial,
  };

  const Operand &dst, &src;
  const layout::View &written, &read;
  const Overlap overlap = find_overlap();

  // These need operands that have no obstacle, and are not the same data.
  void add_to(plan::Plan& plan) const;
  void run() const;

 private:
  Overlap find_overlap() const;
  void with_job(const auto& use) const;
};

// The part of a source that a temporary must hold, and the strides that show a contiguous copy of it as the source.
struct Distinct {
  at::DimVector sizes, strides, strides_in_copy;

  explicit Distinct(const Operand& src);
};

}  // namespace gemscopy::engine
