#include "engine/remap.h"

#include <ATen/EmptyTensor.h>
#include <c10/util/strides.h>

#include "engine/allocate.h"
#include "engine/move.h"
#include "plan/rules.h"

namespace gemscopy::engine {
namespace {

layout::Remap normal_form(const RemapJob& job, const at::Tensor& src, const void* result = nullptr) {
  const layout::View read = Operand(src).to_read();
  const layout::View written{reinterpret_cast<uint64_t>(result), read.width, job.sizes, job.strides};
  return layout::normalize_remap(written, read, job.rules);
}

at::Tensor run_from(const RemapJob& job, const at::Tensor& src) {
  at::Tensor result = allocate(job.sizes, job.strides, src.scalar_type(), src.device());
  const layout::Remap remap = normal_form(job, src, result.mutable_data_ptr());
  const Machine& machine = machine_of(src.device());
  const plan::Pattern constant = plan::pattern_of(job.constant, src.itemsize());
  if (const Obstacle obstacle = machine.run(plan::plan_remap(remap, constant, machine.thresholds))) {
    throw Declined{*obstacle};
  }
  return result;
}

}  // namespace

void RemapJob::lay_out(at::MemoryFormat format) {
  at::detail::computeStorageNbytesContiguous(sizes, src.itemsize());
  if (format == at::MemoryFormat::Contiguous) {
    strides = c10::contiguous_strides(sizes);
  } else {
    strides = at::IntArrayRef(format == at::MemoryFormat::ChannelsLast ? c10::get_channels_last_strides_2d(sizes)
                                                                       : c10::get_channels_last_strides_3d(sizes));
  }
}

bool RemapJob::is_possible() const { return plan::can_remap(normal_form(*this, src)); }

bool RemapJob::transposes() const {
  return plan::is_better_transposed(normal_form(*this, src), machine_of(src.device()).thresholds);
}

bool RemapJob::beats_filling() const {
  const layout::Remap remap = normal_form(*this, src);
  return plan::can_remap(remap) && !plan::is_better_filled(remap, machine_of(src.device()).thresholds);
}

at::Tensor RemapJob::run() const { return run_from(*this, src); }

at::Tensor RemapJob::run_with_temporary(at::MemoryFormat format) const {
  if (src.is_contiguous(format) || !transposes()) return run();
  const at::Tensor temporary = allocate_like(src, format);
  transfer(temporary, src);
  return run_from(*this, plan::can_remap(normal_form(*this, temporary)) ? temporary : src);
}

}  // namespace gemscopy::engine
