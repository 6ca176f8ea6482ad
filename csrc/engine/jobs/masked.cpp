#include "engine/jobs/masked.h"

#include "engine/runtime/run.h"

namespace gemscopy::engine {

void run_where(const at::Tensor& dst, const at::Tensor& mask, const Source& if_set, const Source& if_clear) {
  using layout::Masked;
  Masked job;
  job.width = dst.itemsize();
  for (const int64_t size : dst.sizes()) job.views.push_back({size, {}});
  const auto place = [&](Masked::Side side, const layout::View& view) {
    job.views.addresses[side] = view.address;
    job.storages[side] = view.storage;
    const auto axes = job.views.axes().last(view.sizes.size());
    for (size_t d = 0; d < axes.size(); ++d)
      axes[d].strides[side] = view.sizes[d] == 1 ? 0 : view.strides[d] * view.width;
  };
  place(Masked::kDst, Operand(dst).to_write());
  place(Masked::kMask, Operand(mask).to_read());
  plan::Constants constants{};
  for (const Masked::Side side : Masked::kSources) {
    const Source& source = side == Masked::kFirst ? if_set : if_clear;
    if (const auto* tensor = std::get_if<at::Tensor>(&source)) {
      place(side, Operand(*tensor).to_read());
    } else {
      constants[side - Masked::kFirst] = plan::pattern_of(std::get<plan::ElementBytes>(source), job.width);
    }
  }
  job.normalize();
  run_job(dst.device(), plan::MaskedJob{job, constants});
}

}  // namespace gemscopy::engine
