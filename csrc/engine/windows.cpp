#include "engine/windows.h"

#include <c10/util/strides.h>

#include "engine/allocate.h"
#include "engine/move.h"
#include "plan/planner.h"

namespace gemscopy::engine {
namespace {

// False unless the planes are evenly spaced, and each fits a launch.
bool take_strides(layout::Windows& windows, at::IntArrayRef sizes, at::IntArrayRef strides) {
  const size_t channel = sizes.size() - 3;
  const auto stride = [&](size_t dim) { return sizes[dim] == 1 ? 0 : strides[dim] * windows.width; };
  windows.plane_stride = stride(sizes[channel] > 1 ? channel : 0);
  windows.y.src = stride(channel + 1);
  windows.x.src = stride(channel + 2);
  const bool is_even = channel == 0 || sizes[0] == 1 || sizes[1] == 1 || stride(0) == sizes[1] * stride(1);
  return is_even && windows.steps_per_launch() > 0;
}

// Without padding, the windows are a strided view.
void move_windows(const at::Tensor& result, const at::Tensor& src, const Slide& x, const Slide& y) {
  at::DimVector sizes(src.sizes().slice(0, src.dim() - 2)), strides(src.strides().slice(0, src.dim() - 2));
  const auto add = [&](int64_t size, int64_t step, int64_t dim) {
    sizes.push_back(size);
    strides.push_back(size == 1 ? 0 : step * src.stride(dim));
  };
  add(y.taps, y.dilation, -2);
  add(x.taps, x.dilation, -1);
  add(y.positions(), y.stride, -2);
  add(x.positions(), x.stride, -1);
  transfer({result, sizes, c10::contiguous_strides(sizes), 0}, {src, sizes, strides, src.storage_offset()});
}

}  // namespace

WindowsJob::WindowsJob(const at::Tensor& src, const Slide& x, const Slide& y)
    : src_(src), windows_{0, 0, static_cast<int>(src.itemsize()), src.numel() / (x.src_size * y.src_size), 0, x, y} {
  const plan::Thresholds& tuned = machine_of(src.device()).thresholds;
  bool fits = take_strides(windows_, src.sizes(), src.strides());
  if (!src.is_contiguous() && (!fits || plan::is_better_transposed(windows_, tuned))) {
    has_temporary_ = true;
    fits = take_strides(windows_, src.sizes(), c10::contiguous_strides(src.sizes()));
  }
  is_move_ = x.padding == 0 && y.padding == 0 && (!fits || plan::is_slow(windows_, tuned));
  if (is_move_) return;
  if (!fits) {
    obstacle_ = Reason::kLayout;
  } else if (plan::loses_to_tap_loop(windows_, src.dim() == 4 ? src.size(0) : 1, tuned)) {
    obstacle_ = Reason::kNotFaster;
  }
}

at::Tensor WindowsJob::run(at::IntArrayRef result_sizes) const {
  at::Tensor temporary;
  if (has_temporary_) {
    temporary = allocate_like(src_, at::MemoryFormat::Contiguous);
    transfer(temporary, src_);
  }
  const at::Tensor& src = has_temporary_ ? temporary : src_;
  at::Tensor result = allocate(result_sizes, src.scalar_type(), src.device());
  if (is_move_) {
    move_windows(result, src, windows_.x, windows_.y);
    return result;
  }
  layout::Windows windows = windows_;
  windows.dst = reinterpret_cast<uint64_t>(result.mutable_data_ptr());
  windows.src = Operand(src).to_read().address;
  const Machine& machine = machine_of(src.device());
  launch_or_decline(machine, plan::plan_windows(windows, machine.thresholds));
  return result;
}

}  // namespace gemscopy::engine
