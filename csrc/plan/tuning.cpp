#include "plan/tuning.h"

#include <cmath>

namespace gemscopy::plan {
namespace {

struct Measured {
  GpuFacts gpu;
  void (*adjust)(Tuning& tuning);  // sets the thresholds that differ from the H100's
};

// The H100 and the H200.
constexpr Measured kMeasured[] = {
    {{.arch = 90, .sm_count = 132, .cache_bytes = 50 << 20, .bandwidth = 3352}, [](Tuning&) {}},
    {{.arch = 90, .sm_count = 132, .cache_bytes = 60 << 20, .bandwidth = 4814},
     [](Tuning& tuning) {
       tuning.copy.shortest_waiting_row_bytes = 1 << 16;
       tuning.copy.fewest_casting_threads = 128;
     }},
};

// The bandwidth for each SM decides which is the limit, bytes or instructions, and so which kernel is the fastest.
const Measured& most_like(const GpuFacts& gpu) {
  return *std::ranges::min_element(kMeasured, {}, [&](const Measured& one) {
    return std::abs(std::log(gpu.bandwidth / gpu.sm_count / (one.gpu.bandwidth / one.gpu.sm_count)));
  });
}

template <class Job>
const Job::Thresholds& thresholds_of(const Tuning& tuning);

}  // namespace

template <class Job>
void Plan::add(const Job& job) {
  if (job_ == nullptr) job_ = Job::kName;
  note([&](std::ostream& text) { job.describe(text << Job::kName); });
  const auto& tuned = thresholds_of<Job>(tuning_);
  if (tuning_.forced != nullptr) [[unlikely]] {
    for (const Choice<Job>& choice : Job::choices()) {
      if (&choice != tuning_.forced || !try_to([&] { return choice.add(job, tuned, *this); })) continue;
      is_forced_ = true;
      return;
    }
  }
  job.add_best(tuned, *this);
}

#define GEMSCOPY_DEFINE(Job, name)                                  \
  namespace {                                                       \
  template <>                                                       \
  const Job::Thresholds& thresholds_of<Job>(const Tuning& tuning) { \
    return tuning.name;                                             \
  }                                                                 \
  }                                                                 \
  static_assert(std::string_view(Job::kName) == #name);             \
  template void Plan::add(const Job&);
GEMSCOPY_JOBS(GEMSCOPY_DEFINE)

void Tuning::for_each_threshold(const std::function<void(const std::string&, Scaling, double&)>& visit) {
#define GEMSCOPY_VISIT_THRESHOLDS(Job, job) \
  job.for_each(                             \
      [&](const std::string& name, Scaling scaling, double& value) { visit(#job "." + name, scaling, value); });
  GEMSCOPY_JOBS(GEMSCOPY_VISIT_THRESHOLDS)
}

void Tuning::for_each_choice(const std::function<void(const std::string&, const void*)>& visit) {
#define GEMSCOPY_VISIT_CHOICES(Job, job) \
  for (const Choice<Job>& choice : Job::choices()) visit(#job "." + std::string(choice.name), &choice);
  GEMSCOPY_JOBS(GEMSCOPY_VISIT_CHOICES)
}

Tuning tuning_for(GpuFacts gpu) {
  if (gpu.bandwidth <= 0) gpu.bandwidth = kMeasured[0].gpu.bandwidth * gpu.sm_count / kMeasured[0].gpu.sm_count;
  const Measured& reference = most_like(gpu);
  Tuning tuning;
  reference.adjust(tuning);
  if (!gpu.has_vector_atomics) tuning.atomic_sum.widest_atomic_bytes = 4;
  tuning.for_each_threshold([&](const std::string&, Scaling scaling, double& value) {
    if (scaling == Scaling::kSms) value = value * gpu.sm_count / reference.gpu.sm_count;
    if (scaling == Scaling::kCache) value = value * gpu.cache_bytes / reference.gpu.cache_bytes;
    if (scaling == Scaling::kBandwidth) value = value * gpu.bandwidth / reference.gpu.bandwidth;
  });
  return tuning;
}

}  // namespace gemscopy::plan
