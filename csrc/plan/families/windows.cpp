// The windows family.
#include "plan/families/repeats.h"

namespace gemscopy::plan {

void add_windows(const Windows& windows, const Thresholds& tuned, Plan& plan) {
  const int64_t count = windows.planes * windows.steps().bytes / windows.width;
  Repeats repeats(Family::kWindows, windows.width, count, /*effort=*/0, tuned);
  repeats.consider({windows.steps()});
  plan.add(repeats.variant(), repeats.programs(),
           WindowsArguments{.dst = windows.dst,
                            .src = windows.src,
                            .count = count,
                            .period = repeats.period(),
                            .repeats = repeats.count,
                            .lead = repeats.lead(),
                            .src_step = repeats.steps * windows.plane_stride,
                            .plane_stride = windows.plane_stride,
                            .x = windows.x,
                            .y = windows.y});
}

}  // namespace gemscopy::plan
