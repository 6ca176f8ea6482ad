#include "plan/common/repeats.h"

namespace gemscopy::plan {

Repeats::Repeats(Family family, int width, int64_t elements, int rounds, const RepeatThresholds& tuned)
    : tuned_(tuned),
      variants_(variants_of(family, width, width)),
      variant_(&variants_.back()),
      width_(width),
      rounds_(rounds),
      elements_(elements) {}

bool Repeats::consider(const RepeatDim& dim) {
  const auto [size, step_bytes] = dim.along;
  const int64_t unit = std::lcm(dim.along.aligned(), dim.multiple);
  const int64_t apart = unit * ceil_div(std::max(tuned_.shortest_period_bytes, 1.0), unit * step_bytes);
  if (apart >= size || apart > dim.most_steps) return false;
  const int64_t periods = ceil_div(size, apart);
  int64_t repeats = std::min(wanted(variants_.front()), periods);
  const auto cost_of = [&](int64_t tried) {
    return static_cast<double>(ceil_div(periods, tried)) * apart / size + 2.0 * dim.breaks * tried / periods;
  };
  if (dim.breaks == 0) {
    repeats = ceil_div(periods, ceil_div(periods, repeats));
  } else {
    // A program at a break takes its repeats one by one, and must not be what the others wait for.
    while (repeats > 1 && (repeats > dim.most_repeats || cost_of(repeats / 2) < cost_of(repeats))) repeats /= 2;
  }
  // Few repeats of a narrow vector gain less than a wide one.
  const double widest_gain = static_cast<double>(variants_.back().vec) / variants_.front().vec;
  if (cost_of(repeats) >= cost_ || cost_of(repeats) * widest_gain > kSlack) return false;
  cost_ = cost_of(repeats);
  count = repeats;
  steps = apart;
  period_bytes_ = apart * step_bytes;
  variant_ = &variants_.front();
  return true;
}

int64_t Repeats::lead() const {
  const bool pays = count > 1 && width_ <= tuned_.widest_led_element && 2 * elements_ * width_ >= tuned_.uncached_bytes;
  return pays ? ceil_div(tuned_.lead_bytes, period_bytes_) : 0;
}

}  // namespace gemscopy::plan
