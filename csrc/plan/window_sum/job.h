// The window sum job: the gradient of a pad, of nearest upsampling or of sliding windows.
#pragma once

#include "plan/job.h"
#include "plan/reason.h"

namespace gemscopy::plan {

#define GEMSCOPY_LIST(X)                                                                                            \
  X(least_vectorized_elements, kSms, 1 << 18) /* with fewer, more threads are better than wider ones */             \
  X(quick_terms, kFixed, 4)                   /* for each element; with more, that size grows */                    \
  X(least_vectorized_plane_bytes, kFixed, 48) /* vectors across smaller ones scatter a warp's accesses */           \
  X(longest_read_step_bytes, kFixed, 16)      /* a source whose elements lie further apart is better copied... */   \
  X(least_copied_bytes, kSize, 2 << 20)       /* ...if it is large */                                               \
  X(most_serial_terms, kFixed, 30)            /* a thread waits for each in turn, so aten is faster with more... */ \
  X(terms_per_serial_term, kSms, 150000)      /* ...unless the rest of the work takes as long */
GEMSCOPY_THRESHOLDS(WindowSumThresholds);
#undef GEMSCOPY_LIST

struct WindowSumJob {
  const WindowSum& sum;  // in normal form

  Obstacle obstacle(const WindowSumThresholds& tuned) const;
  bool reads_well(const WindowSumThresholds& tuned) const;

  static constexpr char kName[] = "window_sum";
  using Thresholds = WindowSumThresholds;
  static std::span<const Choice<WindowSumJob>> choices();
  void add_best(const Thresholds& tuned, Plan& plan) const;
  void describe(std::ostream& text) const;
};

}  // namespace gemscopy::plan
