#include "engine/windows.h"

#include <c10/util/strides.h>

#include "engine/allocate.h"
#include "engine/move.h"
#include "plan/planner.h"

namespace gemscopy::engine {
namespace {

// Nothing unless the planes are evenly spaced and fit a launch.
std::optional<layout::Windows> windows_of(const at::Tensor& src, Slide x, Slide y) {
  const layout::View read = Operand(src).to_read();
  const auto stride = [&](int64_t dim) { return src.size(dim) == 1 ? 0 : src.stride(dim) * read.width; };
  const int64_t channels = src.size(-3), images = src.dim() == 4 ? src.size(0) : 1;
  if (images > 1 && channels > 1 && stride(0) != channels * stride(1)) return std::nullopt;
  x.src = stride(-1);
  y.src = stride(-2);
  const layout::Windows windows{0, read.address, read.width, images * channels, stride(channels > 1 ? -3 : 0), x, y};
  return windows.steps_per_launch() > 0 ? std::optional(windows) : std::nullopt;
}

// Without padding, the windows are a strided view.
at::Tensor move_windows(const at::Tensor& src, const Slide& x, const Slide& y, at::IntArrayRef result_sizes) {
  at::DimVector sizes(src.sizes().slice(0, src.dim() - 2)), strides(src.strides().slice(0, src.dim() - 2));
  sizes.append({y.taps, x.taps, y.positions(), x.positions()});
  const auto stride = [&](int64_t size, int64_t step, int64_t dim) { return size == 1 ? 0 : step * src.stride(dim); };
  strides.append({stride(y.taps, y.dilation, -2), stride(x.taps, x.dilation, -1), stride(y.positions(), y.stride, -2),
                  stride(x.positions(), x.stride, -1)});
  at::Tensor result = allocate(result_sizes, src.scalar_type(), src.device());
  transfer({result, sizes, c10::contiguous_strides(sizes), 0}, {src, sizes, strides, src.storage_offset()});
  return result;
}

}  // namespace

at::Tensor copy_windows(const at::Tensor& src, Slide x, Slide y, at::IntArrayRef result_sizes) {
  const Machine& machine = machine_of(src.device());
  const plan::Thresholds& tuned = machine.thresholds;
  std::optional<layout::Windows> windows = windows_of(src, x, y);
  const bool wants_temporary = !src.is_contiguous() && (!windows || plan::is_better_transposed(*windows, tuned));
  at::Tensor temporary;
  if (wants_temporary) {
    temporary = allocate_like(src, at::MemoryFormat::Contiguous);
    windows = windows_of(temporary, x, y);
  }
  const bool is_moved = x.padding == 0 && y.padding == 0 && (!windows || plan::is_slow(*windows, tuned));
  if (!is_moved && !windows) throw Declined{Reason::kLayout};
  if (!is_moved && plan::loses_to_tap_loop(*windows, src.dim() == 4 ? src.size(0) : 1, tuned))
    throw Declined{Reason::kNotFaster};
  if (wants_temporary) transfer(temporary, src);
  if (is_moved) return move_windows(wants_temporary ? temporary : src, x, y, result_sizes);
  at::Tensor result = allocate(result_sizes, src.scalar_type(), src.device());
  windows->dst = reinterpret_cast<uint64_t>(result.mutable_data_ptr());
  launch_or_decline(machine, plan::plan_windows(*windows, machine.thresholds));
  return result;
}

}  // namespace gemscopy::engine
