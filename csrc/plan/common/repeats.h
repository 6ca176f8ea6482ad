// How the families of Note [Repeats] divide a dense result among threads.
#pragma once

#include "plan/job.h"

namespace gemscopy::plan {

// See Note [Repeats] and Note [Lead].
#define GEMSCOPY_LIST(X)                                                                      \
  X(shortest_period_bytes, kSize, 2048) /* so that a program's stores stay together */        \
  X(uncached_bytes, kCache, 40 << 20)   /* a job that reads plus writes less needs no lead */ \
  X(lead_bytes, kBandwidth, 4 << 20)                                                          \
  X(widest_led_element, kFixed, 2)
GEMSCOPY_THRESHOLDS(RepeatThresholds);
#undef GEMSCOPY_LIST

#define GEMSCOPY_LIST(X)                                                                      \
  X(one_round_bytes, kSms, 1 << 22) /* below it, a thread loads all of its vectors at once */ \
  X(two_rounds_effort, kFixed, 3)                                                             \
  X(four_rounds_effort, kFixed, 9)
GEMSCOPY_THRESHOLDS(RoundThresholds);
#undef GEMSCOPY_LIST

// How often a thread loads a set of vectors. `effort` is about how many divisions and rules locate an element.
inline int rounds_for(int64_t bytes, int effort, const RoundThresholds& tuned) {
  return bytes < tuned.one_round_bytes || effort < tuned.two_rounds_effort ? 1
         : effort < tuned.four_rounds_effort                               ? 2
                                                                           : 4;
}

// A dimension of the result along which a thread may repeat its vector.
struct RepeatDim {
  Steps along;
  int64_t multiple = 1;            // a period must have a multiple of so many steps...
  int64_t most_steps = INT32_MAX;  // ...and no more than these
  int breaks = 0;                  // places where the sources do not move on evenly, and each vector must be located
  double most_repeats = 1;         // where there are breaks
};

class Repeats {
 public:
  // Starts without repeats.
  Repeats(Family family, int width, int64_t elements, int rounds, const RepeatThresholds& tuned);

  // Takes the dim if it is the best so far.
  bool consider(const RepeatDim& dim);
  bool is_settled() const { return cost_ * wanted(variants_.front()) <= kSlack; }

  double share_located() const { return cost_; }
  const Variant& variant() const { return *variant_; }
  int64_t programs() const { return ceil_div(ceil_div(vectors(), period() * count) * period(), variant_->threads); }
  // In vectors.
  int64_t period() const { return std::max<int64_t>(period_bytes_ / (variant_->vec * width_), 1); }
  // In periods. See Note [Lead].
  int64_t lead() const;

  int64_t count = 1, steps = 0;  // a thread's vectors, and how many steps apart they are

 private:
  static constexpr double kSlack = 1.25;  // costs are estimates, so one within this factor counts as equal

  int64_t vectors() const { return ceil_div(elements_, variant_->vec); }
  int64_t wanted(const Variant& variant) const { return variant.block / variant.threads * rounds_; }

  const RepeatThresholds& tuned_;
  std::span<const Variant> variants_;  // the narrowest vector first
  const Variant* variant_;
  int width_, rounds_;
  int64_t elements_, period_bytes_ = 0;
  double cost_ = 1;  // the share of vectors that are located
};

}  // namespace gemscopy::plan
