#include "engine/remap.h"

#include <ATen/EmptyTensor.h>
#include <c10/util/strides.h>

#include "engine/allocate.h"
#include "engine/move.h"

namespace gemscopy::engine {

const layout::Remap& RemapJob::normal_form(uint64_t dst, uint64_t backdrop) const {
  if (!normal_) {
    const layout::View read = Operand(src).to_read();
    normal_ = layout::normalize_remap({0, read.width, sizes, strides}, read, rules);
  }
  normal_->dst = dst;
  normal_->backdrop = backdrop;
  return *normal_;
}

void RemapJob::lay_out(at::MemoryFormat format) {
  at::detail::computeStorageNbytesContiguous(sizes, src.itemsize());
  if (format == at::MemoryFormat::Contiguous) {
    strides = c10::contiguous_strides(sizes);
  } else {
    strides = at::IntArrayRef(format == at::MemoryFormat::ChannelsLast ? c10::get_channels_last_strides_2d(sizes)
                                                                       : c10::get_channels_last_strides_3d(sizes));
  }
}

bool RemapJob::is_possible() const { return plan::can_remap(normal_form()); }

bool RemapJob::reads_slowly() const { return plan::reads_slowly(normal_form(), machine_of(src.device()).thresholds); }

bool RemapJob::transposes() const {
  return plan::is_better_transposed(normal_form(), machine_of(src.device()).thresholds);
}

bool RemapJob::is_better_in_blocks() const {
  return plan::is_better_in_blocks(normal_form(), machine_of(src.device()).thresholds);
}

at::Tensor RemapJob::run() const {
  at::Tensor result = allocate(sizes, strides, src.scalar_type(), src.device());
  const layout::Remap& remap = normal_form(reinterpret_cast<uint64_t>(result.mutable_data_ptr()));
  const Machine& machine = machine_of(src.device());
  launch_or_decline(machine, plan::plan_remap(remap, plan::pattern_of(constant, src.itemsize()), machine.thresholds));
  return result;
}

at::Tensor RemapJob::run_with_temporary(at::MemoryFormat format) const {
  if (src.is_contiguous(format) || !plan::wants_temporary(normal_form(), machine_of(src.device()).thresholds))
    return run();
  const at::Tensor temporary = allocate_like(src, format);
  RemapJob from_temporary(temporary);
  std::tie(from_temporary.sizes, from_temporary.strides, from_temporary.rules) = std::tie(sizes, strides, rules);
  if (!from_temporary.is_possible()) return run();
  transfer(temporary, src);
  return from_temporary.run();
}

}  // namespace gemscopy::engine
