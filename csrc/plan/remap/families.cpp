#include "plan/remap/families.h"

namespace gemscopy::plan {
namespace {

// A result that is much larger than its source leaves less time for each element.
int effort_of(const Remap& remap, const RemapThresholds& tuned) {
  return remap.rank + remap.rule_count() + (remap.growth() >= tuned.sparse_growth ? tuned.sparse_effort : 0);
}

// The best dimension to repeat along, and the part of it where coordinates lie inside the source.
struct RemapRepeats : Repeats {
  RuledDim dim{kLaunchLimit, kLaunchLimit, 0, {}, true};
  int64_t size = kLaunchLimit, low = 0, high = INT32_MAX;
  bool has_breaks = false;

  RemapRepeats(const Remap& remap, bool may_repeat, const RemapThresholds& tuned)
      : Repeats(Family::kRemap, remap.width, remap.count(),
                rounds_for(remap.count() * remap.width, effort_of(remap, tuned), tuned), tuned) {
    const double most_repeats = remap.count() * remap.width / tuned.bytes_for_each_slow_repeat;
    int64_t bytes[Remap::kMostDims] = {remap.width};
    for (int d = 1; d < remap.rank; ++d) bytes[d] = bytes[d - 1] * remap.dims()[d - 1].size;
    for (int d = remap.rank - 1; d >= 0 && may_repeat && !is_settled(); --d) {
      const RuledDim& tried = remap.dims()[d];
      const bool is_outermost = d == remap.rank - 1;
      const int64_t start = tried.rule.shift, end = start + (tried.src_size - 1) * tried.rule.step + 1;
      const int breaks = !is_outermost + (start > 0) + (end < tried.size);
      if (tried.rule.scale != 0 ||
          !consider({{tried.size, bytes[d]}, tried.rule.step, INT32_MAX, breaks, most_repeats}))
        continue;
      dim = tried;
      size = is_outermost ? kLaunchLimit : tried.size;
      low = std::max<int64_t>(start, 0);
      high = end < tried.size ? end : is_outermost ? INT32_MAX : size;
      has_breaks = breaks > 0;
    }
  }
};

}  // namespace

bool can_remap(const Remap& remap) {
  return shallowest(variants_of(Family::kRemap, remap.width, remap.width), false, remap.rank) != nullptr &&
         remap.steps_per_launch() > 0;
}

double share_located(const Remap& remap, const RemapThresholds& tuned) {
  return RemapRepeats(remap, true, tuned).share_located();
}

void add_remap(const Remap& remap, const Pattern& constant, bool may_repeat, const RemapThresholds& tuned, Plan& plan) {
  const RemapRepeats repeats(remap, may_repeat, tuned);
  const Variant& variant = repeats.variant();
  int inner_dims = 0;
  for (int64_t span = 1; inner_dims < remap.rank && span < variant.vec - 1;) span *= remap.dims()[inner_dims++].size;
  const int64_t programs = repeats.programs();
  const int64_t last_programs = repeats.has_breaks ? 2 * ceil_div(repeats.period(), variant.threads) + 1 : 0;
  plan.add(variant, programs,
           RemapArguments{.dst = remap.dst,
                          .src = remap.src,
                          .backdrop = remap.backdrop,
                          .pattern = constant,
                          .count = remap.count(),
                          .period = repeats.period(),
                          .repeats = repeats.count,
                          .lead = remap.growth() <= tuned.most_led_growth ? repeats.lead() : 0,
                          .size = repeats.size,
                          .steps = repeats.steps,
                          .low = repeats.low,
                          .high = repeats.high,
                          .src_step = repeats.steps / repeats.dim.rule.step * repeats.dim.src,
                          .slope = repeats.dim.rule.slope(),
                          .turn = std::min(last_programs, programs),
                          .inner_dims = inner_dims,
                          .rules = remap.dims()});
}

}  // namespace gemscopy::plan
