// How the families of Note [Repeats] divide a dense result among threads.
#pragma once

#include "plan/families/families.h"

namespace gemscopy::plan {

// A dimension of the result along which a thread may repeat its vector.
struct Course {
  Steps along;
  int64_t multiple = 1;            // a period must have a multiple of so many steps...
  int64_t most_steps = INT32_MAX;  // ...and no more than these
  int breaks = 0;                  // places where the sources do not move on evenly, and each vector must be located
};

class Repeats {
 public:
  // Starts without repeats. `effort` is about how many divisions and rules it takes to locate an element.
  Repeats(Family family, int width, int64_t elements, int effort, const Thresholds& tuned);

  // Takes the course if it is the best so far.
  bool consider(const Course& course);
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

  const Thresholds& tuned_;
  std::span<const Variant> variants_;  // the narrowest vector first
  const Variant* variant_;
  int width_, rounds_ = 1;
  int64_t elements_, period_bytes_ = 0;
  double cost_ = 1;  // the share of vectors that are located
};

}  // namespace gemscopy::plan
