// The windows job: a new dense tensor of the windows that slide over the last two dimensions of a source.
#pragma once

#include "plan/common/repeats.h"
#include "plan/reason.h"

namespace gemscopy::plan {

#define GEMSCOPY_LIST(X)                                                                                     \
  X(widest_read_step, kFixed, 2)            /* a source with its columns further apart is copied first... */ \
  X(least_transposed_bytes, kSize, 1 << 20) /* ...for a result of so many bytes */                           \
  X(least_slow_bytes, kSms, 1 << 21)        /* from here on, the kernel counts as slow... */                 \
  X(scattered_window_bytes, kFixed, 8)      /* ...if windows lie this far apart... */                        \
  X(most_located, kFixed, 0.68)             /* ...or it locates a larger share of its vectors */             \
  X(tap_loop_taps, kFixed, 25)              /* aten's loop over so many taps then wins... */                 \
  X(tap_loop_elements, kSize, 1 << 21)      /* ...where each image gives so many elements */
GEMSCOPY_THRESHOLDS(WindowsThresholds, RepeatThresholds);
#undef GEMSCOPY_LIST

struct WindowsJob {
  uint64_t dst;
  View src;    // of 3 or 4 dimensions, in which at least one window fits
  Slide x, y;  // without the source's strides

  Obstacle obstacle(const WindowsThresholds& tuned) const;

  static constexpr char kName[] = "windows";
  using Thresholds = WindowsThresholds;
  static std::span<const Choice<WindowsJob>> choices();
  void add_best(const Thresholds& tuned, Plan& plan) const;
  void describe(std::ostream& text) const;
};

}  // namespace gemscopy::plan
