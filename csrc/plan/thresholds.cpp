#include "plan/thresholds.h"

#include <algorithm>

namespace gemscopy::plan {
namespace {

struct Tuning {
  GpuFacts measured_on;
  Thresholds thresholds;  // only those that differ from the H100's, as in {.tile_run = 48}
};

// The first is the default.
constexpr Tuning kTunings[] = {
    {{.arch = 90, .sm_count = 132, .cache_bytes = 50 << 20}, {}},
};

}  // namespace

std::span<const Threshold> all_thresholds() {
#define GEMSCOPY_ROW(name, grows_with, value) {#name, &Thresholds::name, Threshold::grows_with},
  static constexpr Threshold kAll[] = {GEMSCOPY_THRESHOLDS(GEMSCOPY_ROW)};
#undef GEMSCOPY_ROW
  return kAll;
}

Thresholds thresholds_for(const GpuFacts& gpu) {
  const Tuning* own = std::ranges::find(kTunings, gpu.arch, [](const Tuning& one) { return one.measured_on.arch; });
  auto [reference, thresholds] = own != std::end(kTunings) ? *own : kTunings[0];
  for (const Threshold& threshold : all_thresholds()) {
    double& value = thresholds.*threshold.member;
    if (threshold.grows_with == Threshold::kSms) value = value * gpu.sm_count / reference.sm_count;
    if (threshold.grows_with == Threshold::kCache) value = value * gpu.cache_bytes / reference.cache_bytes;
  }
  return thresholds;
}

}  // namespace gemscopy::plan
