#include "plan/run_length/job.h"

namespace gemscopy::plan {
namespace {

const Variant& summer() { return variants_of(Family::kSumCounts, 8, 8)[0]; }

int log_group(const RunLengthJob& job, const RunLengthThresholds& tuned) {
  const int64_t fewest = std::clamp<double>(tuned.fewest_group_counts, summer().block, kLaunchLimit);
  return std::bit_width<uint64_t>(std::max(ceil_div(job.length, summer().threads), fewest) - 1);
}

bool add_merged(const RunLengthJob& job, const RunLengthThresholds& tuned, Plan& plan) {
  if (job.host_totals) {
    plan.add(summer(), job.groups(tuned),
             SumCountsArguments{.ends = job.ends,
                                .host_totals = *job.host_totals,
                                .counts = job.counts,
                                .count_step = job.count_step,
                                .length = job.length,
                                .width = job.width,
                                .log_group = log_group(job, tuned)});
  }
  if (job.total) {
    const Variant& variant = variants_of(Family::kRunLength, job.dst_width, job.dst_width)[0];
    plan.add(variant, ceil_div(job.length + *job.total, variant.block),
             RunLengthArguments{.dst = job.dst,
                                .src = job.src,
                                .src_step = job.src_step,
                                .ends = job.ends,
                                .length = job.length,
                                .total = *job.total,
                                .log_group = log_group(job, tuned)});
  }
  return true;
}

}  // namespace

int64_t RunLengthJob::groups(const RunLengthThresholds& tuned) const {
  return ceil_div(length, int64_t{1} << log_group(*this, tuned));
}

std::span<const Choice<RunLengthJob>> RunLengthJob::choices() {
  static constexpr Choice<RunLengthJob> kChoices[] = {{"merged", add_merged}};
  return kChoices;
}

void RunLengthJob::add_best(const Thresholds& tuned, Plan& plan) const { add_merged(*this, tuned, plan); }

void RunLengthJob::describe(std::ostream& text) const {
  text << " by " << length << " " << width << "-byte counts, " << count_step << " bytes apart";
  if (total) text << ", that add up to " << *total;
  if (src != 0) text << ", of " << dst_width << "-byte words " << src_step << " bytes apart";
}

}  // namespace gemscopy::plan
