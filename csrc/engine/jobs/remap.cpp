#include "engine/jobs/remap.h"

#include <ATen/EmptyTensor.h>
#include <c10/util/strides.h>

#include "engine/runtime/run.h"

namespace gemscopy::engine {
namespace {

at::DimVector dense_strides(at::IntArrayRef sizes, at::MemoryFormat format) {
  if (format == at::MemoryFormat::Contiguous) return c10::contiguous_strides(sizes);
  return at::DimVector(at::IntArrayRef(format == at::MemoryFormat::ChannelsLast
                                           ? c10::get_channels_last_strides_2d(sizes)
                                           : c10::get_channels_last_strides_3d(sizes)));
}

}  // namespace

void RemapBuilder::lay_out(at::MemoryFormat format) {
  at::detail::computeStorageNbytesContiguous(sizes, src.itemsize());
  strides = dense_strides(sizes, format);
}

void RemapBuilder::allow_temporary(at::MemoryFormat format) {
  if (!src.is_contiguous(format)) temporary_strides_ = dense_strides(src.sizes(), format);
}

plan::RemapJob RemapBuilder::job(uint64_t dst, uint64_t backdrop) const {
  const layout::View read = Operand(src).to_read(), written{dst, read.width, sizes, strides};
  if (!normal_) normal_ = layout::normalize_remap(written, read, rules);
  normal_->dst = dst;
  normal_->backdrop = backdrop;
  return {.dst = written,
          .src = read,
          .rules = rules,
          .constant = plan::pattern_of(constant, read.width),
          .remap = &*normal_,
          .temporary_strides = temporary_strides_,
          .must_read_well = must_read_well};
}

Obstacle RemapBuilder::obstacle() const { return job(0).obstacle(executor_of(src.device()).tuning.remap); }

at::Tensor RemapBuilder::run() const {
  at::Tensor result = allocate(sizes, strides, src.scalar_type(), src.device());
  write(result);
  return result;
}

void RemapBuilder::write(const at::Tensor& dst) const {
  run_job(src.device(), job(reinterpret_cast<uint64_t>(dst.mutable_data_ptr())));
}

}  // namespace gemscopy::engine
