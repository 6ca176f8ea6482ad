// The remap family. aot_kernels/remap.py describes the kernel and its arguments.
#include "plan/families/families.h"

namespace gemscopy::plan {
namespace {

const Variant* variant_for(const Remap& remap) {
  return shallowest(variants_of(Family::kRemap, remap.width, remap.width), false, remap.rank);
}

// Which chunks a thread writes: `count` of them, `steps` along the outermost dimension apart.
struct Repeats {
  int64_t count = 1, steps = 0, period = 1;

  Repeats(const Remap& remap, int64_t wanted, const Thresholds& tuned) {
    const RuledDim& outer = remap.outermost();
    if (wanted < 2 || !outer.is_linear) return;
    const int64_t unit = remap.aligned_steps();
    const int64_t apart = unit * ceil_div(std::max(tuned.shortest_period_bytes, 1.0), unit * remap.step_bytes());
    if (apart >= outer.size) return;
    const int64_t periods = ceil_div(outer.size, apart);
    count = ceil_div(periods, ceil_div(periods, wanted));
    steps = apart;
    period = apart * remap.step_bytes() / kVectorBytes;
  }
};

}  // namespace

bool has_remap_variant(const Remap& remap) { return variant_for(remap) != nullptr; }

void add_remap(const Remap& remap, const Pattern& constant, int most_repeats, const Thresholds& tuned, Plan& plan) {
  const Variant& variant = *variant_for(remap);
  const int64_t count = remap.count(), chunks = ceil_div(count, variant.vec);
  const Repeats repeats(remap, most_repeats, tuned);
  const int64_t threads = ceil_div(chunks, repeats.period * repeats.count) * repeats.period;
  plan.add(variant, ceil_div(threads, variant.threads),
           RemapArguments{.dst = remap.dst,
                          .src = remap.src,
                          .pattern = constant,
                          .count = count,
                          .period = repeats.period,
                          .repeats = repeats.count,
                          .src_step = repeats.steps * remap.outermost().src,
                          .rules = remap.dims()});
}

}  // namespace gemscopy::plan
