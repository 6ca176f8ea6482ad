#include "engine/windows.h"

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

}  // namespace

at::Tensor copy_windows(const at::Tensor& src, Slide x, Slide y, at::IntArrayRef result_sizes) {
  const Machine& machine = machine_of(src.device());
  std::optional<layout::Windows> windows = windows_of(src, x, y);
  at::Tensor temporary;
  if (!src.is_contiguous() && (!windows || plan::is_better_transposed(*windows, machine.thresholds))) {
    temporary = allocate_like(src, at::MemoryFormat::Contiguous);
    windows = windows_of(temporary, x, y);
    if (windows) transfer(temporary, src);
  }
  if (!windows) throw Declined{Reason::kLayout};
  at::Tensor result = allocate(result_sizes, src.scalar_type(), src.device());
  windows->dst = reinterpret_cast<uint64_t>(result.mutable_data_ptr());
  launch_or_decline(machine, plan::plan_windows(*windows, machine.thresholds));
  return result;
}

}  // namespace gemscopy::engine
