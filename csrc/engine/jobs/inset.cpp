#include "engine/jobs/inset.h"

#include "engine/runtime/run.h"
#include "engine/tensors/obstacles.h"
#include "layout/gaps.h"

namespace gemscopy::engine {
namespace {

// The part of the source that is not cropped, and where it goes.
struct Inside {
  at::DimVector sizes, dst_strides;
  int64_t dst_offset = 0, src_offset = 0;

  explicit Inside(const RemapBuilder& job) : sizes(job.sizes.size()), dst_strides(job.strides) {
    for (size_t d = 0; d < sizes.size(); ++d) {
      const Rule& rule = job.rules[d];
      const int64_t cropped = std::max<int64_t>(-rule.shift, 0), start = std::max<int64_t>(rule.shift, 0);
      sizes[d] = std::min(job.src.size(d) - cropped, layout::ceil_div(job.sizes[d] - start, rule.step));
      src_offset += cropped * job.src.stride(d);
      dst_offset += start * job.strides[d];
      dst_strides[d] *= rule.step;
    }
  }
};

}  // namespace

bool InsetBuilder::lay_over(const at::Tensor& backdrop) {
  backdrop_ = &backdrop;
  strides = backdrop.strides();
  const layout::View view = Operand(backdrop).to_describe();
  const bool is_broadcast = layout::normalize(view, view, layout::kUnwidened).dims.count() != backdrop.numel();
  return !is_broadcast && layout::is_nested(layout::normalize(view, view, {}));
}

at::Tensor InsetBuilder::run() const {
  const at::Tensor& like = backdrop_ != nullptr ? *backdrop_ : src;
  const int width = like.itemsize();
  const int64_t count = c10::multiply_integers(sizes), length = backdrop_ ? like.storage().nbytes() / width : count;
  at::Tensor result = allocate({length}, like.scalar_type(), like.device());
  result.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides, backdrop_ ? like.storage_offset() : 0);
  const auto begin = reinterpret_cast<uint64_t>(result.storage().mutable_data());
  const auto behind = backdrop_ ? reinterpret_cast<uint64_t>(like.storage().data()) : 0;

  const Inside inside(*this);
  const layout::View written =
      Operand(result, inside.sizes, inside.dst_strides, result.storage_offset() + inside.dst_offset).to_describe();
  const layout::View read =
      Operand(src, inside.sizes, src.strides(), src.storage_offset() + inside.src_offset).to_read();
  const plan::Inset inset{
      .begin = begin,
      .bytes = length * width,
      .backdrop = behind,
      .place = layout::normalize(written, written, {}),
      .copy = layout::normalize(written, read, casting_between(result, src, executor_of(like.device())))};
  plan::RemapJob remap = job(begin, behind);
  remap.inset = &inset;
  if (count != length || src.dtype() != like.dtype() || behind % layout::kVectorBytes != 0) remap.remap = nullptr;
  run_job(like.device(), remap);
  return result;
}

}  // namespace gemscopy::engine
