// The windows family.
#include "plan/families/repeats.h"

namespace gemscopy::plan {
namespace {

Repeats repeats_of(const Windows& windows, const Thresholds& tuned) {
  Repeats repeats(Family::kWindows, windows.width, windows.count(), /*effort=*/0, tuned);
  repeats.consider({windows.steps()});
  return repeats;
}

}  // namespace

double share_located(const Windows& windows, const Thresholds& tuned) {
  return repeats_of(windows, tuned).share_located();
}

void add_windows(const Windows& windows, const Thresholds& tuned, Plan& plan) {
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
}

}  // namespace gemscopy::plan
