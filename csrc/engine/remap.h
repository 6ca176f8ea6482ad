// The remap job: a new dense tensor, each of whose elements is one of a source's or a constant.
#pragma once

#include "engine/operand.h"
#include "engine/stats.h"
#include "plan/planner.h"

namespace gemscopy::engine {

using layout::Rule;

// Neither the source nor the result is empty, and the source has no obstacle to a copy.
struct RemapJob {
  const at::Tensor& src;
  at::DimVector sizes, strides;  // the result's
  c10::SmallVector<Rule, 6> rules;
  plan::ElementBytes constant{};

  // Starts as a copy, without strides.
  explicit RemapJob(const at::Tensor& src) : src(src), sizes(src.sizes()), rules(src.dim()) {}

  // Call it once the sizes are known. Raises if they overflow.
  void lay_out(at::MemoryFormat format);

  // Whether some kernel can run it.
  bool is_possible() const;
  // Whether it would read across the rows of a source that is not small.
  bool reads_slowly() const;
  // Whether it would read the source so badly that moves should do the transposing.
  bool transposes() const;
  // The same where that takes a move for each border too.
  bool is_better_in_blocks() const;

  // These throw Declined if a kernel does not load. The second copies into a temporary first, if that is faster.
  at::Tensor run() const;
  at::Tensor run_with_temporary(at::MemoryFormat format) const;

 protected:
  // Made once, so the job must be complete by then.
  const layout::Remap& normal_form(uint64_t dst = 0, uint64_t backdrop = 0) const;

 private:
  mutable std::optional<layout::Remap> normal_;
};

}  // namespace gemscopy::engine
