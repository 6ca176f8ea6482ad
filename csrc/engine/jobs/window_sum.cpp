#include "engine/jobs/window_sum.h"

#include "engine/runtime/run.h"
#include "engine/tensors/dtypes.h"

namespace gemscopy::engine {

WindowSumBuilder::WindowSumBuilder(int64_t rank) {
  for (int64_t dim = 0; dim < rank; ++dim) dims.push_back({{}, {dim, 1}});
}

layout::WindowSum WindowSumBuilder::layout_of(const layout::View& dst, const layout::View& src,
                                              at::ScalarType dtype) const {
  layout::WindowSum sum{{}, {}, *summed_element(dtype), addition};
  sum.linear.addresses = {dst.address, src.address};
  const auto src_stride = [&](Place place, int64_t size) {
    return size == 1 ? 0 : src.strides[place.dim] * place.step * sum.element.width;
  };
  for (int64_t dim = std::ssize(dst.sizes), spreads = 0; dim-- > 0;) {
    auto [spread, place, of_taps] = dims[dim];
    spread.size = dst.sizes[dim];
    spread.dst = spread.size == 1 ? 0 : dst.strides[dim] * sum.element.width;
    if (spread.kind == SpreadKind::kNone) {
      sum.linear.push_back({spread.size, {spread.dst, src_stride(place, spread.size)}});
    } else {
      spread.src = src_stride(place, spread.src_size);
      spread.tap_src = src_stride(of_taps, spread.taps);
      sum.spreads.at(spreads++) = spread;
    }
  }
  sum.normalize();
  return sum;
}

Obstacle WindowSumBuilder::obstacle(const Operand& dst, const at::Tensor& src) const {
  const layout::WindowSum sum = layout_of(dst.to_describe(), Operand(src).to_describe(), src.scalar_type());
  return plan::WindowSumJob{sum}.obstacle(executor_of(src.device()).tuning.window_sum);
}

void WindowSumBuilder::run(const at::Tensor& dst, const at::Tensor& src) const {
  const layout::WindowSum sum = layout_of(Operand(dst).to_write(), Operand(src).to_read(), src.scalar_type());
  const plan::WindowSumJob job{sum};
  const plan::WindowSumThresholds& tuned = executor_of(dst.device()).tuning.window_sum;
  if (const Obstacle obstacle = job.obstacle(tuned)) throw Declined{*obstacle};  // a copied source may have one
  if (copied_to && !src.is_contiguous(*copied_to) && !job.reads_well(tuned))
    return run(dst, src.contiguous(*copied_to));
  run_job(dst.device(), job);
}

}  // namespace gemscopy::engine
