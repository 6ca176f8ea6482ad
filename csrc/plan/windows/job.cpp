#include "plan/windows/job.h"

#include <utility>

#include "plan/copy/job.h"

namespace gemscopy::plan {
namespace {

Repeats repeats_of(const Windows& windows, const WindowsThresholds& tuned) {
  Repeats repeats(Family::kWindows, windows.width, windows.count(), /*rounds=*/1, tuned);
  repeats.consider({windows.steps()});
  return repeats;
}

bool add_windows(const Windows& windows, const WindowsThresholds& tuned, Plan& plan) {
  const Repeats repeats = repeats_of(windows, tuned);
  plan.add(repeats.variant(), repeats.programs(),
           WindowsArguments{.dst = windows.dst,
                            .src = windows.src,
                            .count = windows.count(),
                            .period = repeats.period(),
                            .repeats = repeats.count,
                            .lead = windows.plane_stride != 0 ? repeats.lead() : 0,
                            .src_step = repeats.steps * windows.plane_stride,
                            .plane_stride = windows.plane_stride,
                            .x = windows.x,
                            .y = windows.y});
  return true;
}

// The windows of the job's own source, or of a contiguous temporary that holds it.
class Source {
 public:
  Source(const WindowsJob& job, bool is_temporary) : job_(job), view_(job.src), is_temporary_(is_temporary) {
    const size_t rank = view_.sizes.size(), channel = rank - 3;
    for (int64_t d = rank - 1, stride = 1; d >= 0; --d) {
      const int64_t dense = std::exchange(stride, stride * view_.sizes[d]);
      is_contiguous &= view_.sizes[d] == 1 || view_.strides[d] == dense;
      strides_[d] = view_.sizes[d] == 1 ? 0 : is_temporary ? dense : view_.strides[d];
    }
    view_.strides = {strides_, rank};
    const int64_t images = channel == 0 ? 1 : view_.sizes[0], channels = view_.sizes[channel];
    windows = {
        job.dst, view_.address, view_.width, images * channels, strides_[channels > 1 ? channel : 0] * view_.width,
        job.x,   job.y};
    windows.y.src = strides_[channel + 1] * view_.width;
    windows.x.src = strides_[channel + 2] * view_.width;
    fits = (images == 1 || channels == 1 || strides_[0] == channels * strides_[1]) && windows.steps_per_launch() > 0;
  }
  Source(const Source&) = delete;

  bool add_kernel(const WindowsThresholds& tuned, Plan& plan) {
    if (fits) fill_temporary(plan);
    return fits && for_each_part(windows, [&](const Windows& part) { return add_windows(part, tuned, plan); });
  }

  // Without padding, the windows are a strided view.
  bool add_copy(Plan& plan) {
    const auto &x = windows.x, &y = windows.y;
    if (x.padding != 0 || y.padding != 0) return false;
    fill_temporary(plan);
    Copy copy{job_.dst, view_.address, view_.width, view_.width, {}, {}, view_.storage};
    int64_t bytes = view_.width;
    const auto add = [&](int64_t size, int64_t stride) {
      copy.dims.push_back({size, std::exchange(bytes, bytes * size), stride});
    };
    for (const Slide& slide : {x, y}) add(slide.positions(), slide.positions() == 1 ? 0 : slide.stride * slide.src);
    for (const Slide& slide : {x, y}) add(slide.taps, slide.taps == 1 ? 0 : slide.dilation * slide.src);
    for (size_t d = view_.sizes.size() - 2; d-- > 0;) add(view_.sizes[d], strides_[d] * view_.width);
    simplify(copy);
    plan.add(CopyJob{copy});
    return true;
  }

  Windows windows;
  bool fits;  // whether the planes are evenly spaced, and each fits a launch
  bool is_contiguous = true;

 private:
  void fill_temporary(Plan& plan) {
    if (!is_temporary_) return;
    windows.src = view_.address = plan.add_temporary(view_.extent());
    view_.storage = {};
    plan.add(CopyJob{normalize(view_, job_.src, {})});
  }

  const WindowsJob& job_;
  View view_;
  int64_t strides_[4];
  const bool is_temporary_;
};

bool wants_temporary(const WindowsJob& job, const WindowsThresholds& tuned) {
  const Source own(job, false);
  const Windows& windows = own.windows;
  const bool is_better_transposed = windows.x.src > tuned.widest_read_step * windows.width &&
                                    windows.count() * windows.width >= tuned.least_transposed_bytes;
  return !own.is_contiguous && (!own.fits || is_better_transposed);
}

// Whether the kernel would spend too long locating elements, or reading them.
bool is_slow(const Windows& windows, const WindowsThresholds& tuned) {
  const Slide& along = windows.x.positions() * windows.width < tuned.scattered_window_bytes ? windows.y : windows.x;
  return windows.count() * windows.width >= tuned.least_slow_bytes &&
         (along.stride * along.src >= tuned.scattered_window_bytes ||
          repeats_of(windows, tuned).share_located() > tuned.most_located);
}

}  // namespace

// aten's kernel takes one image at a time, and gives each thread all of a window's taps.
Obstacle WindowsJob::obstacle(const WindowsThresholds& tuned) const {
  if (x.padding == 0 && y.padding == 0) return std::nullopt;
  const Source source(*this, wants_temporary(*this, tuned));
  if (!source.fits) return Reason::kLayout;
  const int64_t per_image = source.windows.count() / (src.sizes.size() == 4 ? src.sizes[0] : 1);
  const bool loses =
      x.taps * y.taps >= tuned.tap_loop_taps && per_image >= tuned.tap_loop_elements && is_slow(source.windows, tuned);
  return loses ? Reason::kNotFaster : Obstacle();
}

std::span<const Choice<WindowsJob>> WindowsJob::choices() {
  static constexpr Choice<WindowsJob> kChoices[] = {
      {"kernel", [](auto& job, auto& tuned, Plan& plan) { return Source(job, false).add_kernel(tuned, plan); }},
      {"copy", [](auto& job, auto&, Plan& plan) { return Source(job, false).add_copy(plan); }},
      {"temporary",
       [](auto& job, auto& tuned, Plan& plan) {
         Source source(job, true);
         return !source.is_contiguous && source.add_kernel(tuned, plan);
       }},
  };
  return kChoices;
}

void WindowsJob::add_best(const Thresholds& tuned, Plan& plan) const {
  Source source(*this, wants_temporary(*this, tuned));
  if ((!source.fits || is_slow(source.windows, tuned)) && source.add_copy(plan)) return;
  source.add_kernel(tuned, plan);
}

void WindowsJob::describe(std::ostream& text) const {
  text << " of " << y.taps << " x " << x.taps << " elements over planes of " << y.src_size << " x " << x.src_size;
}

}  // namespace gemscopy::plan
