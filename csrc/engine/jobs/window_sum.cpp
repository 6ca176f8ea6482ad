#include "engine/jobs/window_sum.h"

#include "engine/runtime/run.h"
#include "engine/tensors/dtypes.h"

namespace gemscopy::engine {

WindowSumBuilder::WindowSumBuilder(int64_t rank) {
  for (int64_t dim = 0; dim < rank; ++dim) dims.push_back({{}, {dim, 1}});
}

void WindowSumBuilder::run(const at::Tensor& dst, const at::Tensor& src) const {
  layout::WindowSum sum{{}, {}, *summed_element(dst.scalar_type()), addition};
  sum.linear.addresses = {Operand(dst).to_write().address, Operand(src).to_read().address};
  const auto src_stride = [&](Place place, int64_t size) {
    return size == 1 ? 0 : src.stride(place.dim) * place.step * sum.element.width;
  };
  for (int64_t dim = dst.dim(), spreads = 0; dim-- > 0;) {
    auto [spread, place, of_taps] = dims[dim];
    spread.size = dst.size(dim);
    spread.dst = spread.size == 1 ? 0 : dst.stride(dim) * sum.element.width;
    if (spread.kind == SpreadKind::kNone) {
      sum.linear.push_back({spread.size, {spread.dst, src_stride(place, spread.size)}});
    } else {
      spread.src = src_stride(place, spread.src_size);
      spread.tap_src = src_stride(of_taps, spread.taps);
      sum.spreads.at(spreads++) = spread;
    }
  }
  sum.normalize();
  const plan::WindowSumJob job{sum};
  const plan::WindowSumThresholds& tuned = executor_of(dst.device()).tuning.window_sum;
  if (const Obstacle obstacle = job.obstacle(tuned)) throw Declined{*obstacle};
  if (copied_to && !src.is_contiguous(*copied_to) && !job.reads_well(tuned))
    return run(dst, src.contiguous(*copied_to));
  run_job(dst.device(), job);
}

}  // namespace gemscopy::engine
