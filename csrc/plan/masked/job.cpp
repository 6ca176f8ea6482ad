#include "plan/masked/job.h"

#include <cmath>

#include "plan/common/reads.h"
#include "plan/copy/job.h"

namespace gemscopy::plan {
namespace {

Copy copy_into_dst(const Masked& job, Masked::Side source) {
  Copy copy{job.views.addresses[Masked::kDst],
            job.views.addresses[source],
            job.width,
            job.width,
            {},
            {},
            job.storages[source]};
  for (const auto& [size, strides] : job.views.axes())
    copy.dims.push_back({size, strides[Masked::kDst], strides[source]});
  simplify(copy);
  return copy;
}

// Copies a transposed source into the destination, if `add_copy` agrees. The rest of the job is then in place.
bool transpose_first(Masked& job, const auto& add_copy) {
  if (job.may_overlap_itself() ||
      std::ranges::any_of(Masked::kSources, [&](Masked::Side side) { return job.is_dst(side); }))
    return false;
  for (const Masked::Side source : Masked::kSources) {
    const Copy copy = copy_into_dst(job, source);
    if (job.is_constant(source) || !fits_one_launch(copy) || source_inner(copy.dims) == 0 || !add_copy(copy)) continue;
    job.views.addresses[source] = job.views.addresses[Masked::kDst];
    for (Lockstep::Axis& axis : job.views.axes()) axis.strides[source] = axis.strides[Masked::kDst];
    job.views.merge();
    return true;
  }
  return false;
}

bool joining_pays(const Masked& job, const MaskedThresholds& tuned) {
  return job.views.count() >= tuned.least_joined_elements && std::ranges::all_of(Masked::kRead, [&](Masked::Side side) {
           return job.views[0].strides[side] <= tuned.widest_joined_step * job.width_of(side);
         });
}

// Each element of such a source costs a sector.
bool waiting_pays(const Masked& job) {
  return std::ranges::any_of(Masked::kSources, [&](Masked::Side side) {
    return job.views[0].strides[side] >= kSectorBytes && !job.is_dst(side);
  });
}

// A mask that is read across its rows leaves the cache before the rest of each sector is wanted, unless the axis along
// which it lies comes soon. Returns what is left for a second launch.
std::optional<Lockstep> bring_mask_together(Masked& job, const MaskedThresholds& tuned) {
  Lockstep& views = job.views;
  if (views.count() < tuned.least_tiled_mask_elements || views.rank() >= tuned.most_quick_axes) return std::nullopt;
  if (views[0].strides[Masked::kMask] < kSectorBytes) return std::nullopt;
  int along = 0;
  int64_t sectors = 1;
  for (; along < views.rank() && views[along].strides[Masked::kMask] != 1; ++along) {
    if (views[along].strides[Masked::kMask] != 0) sectors *= views[along].size;
  }
  if (along == views.rank() || views[along].size < tuned.shortest_mask_run || sectors < tuned.crossed_mask_reads)
    return std::nullopt;
  return views.bring_forward(along, std::ceil(tuned.mask_tile_row_bytes / job.width));
}

bool add_in_one_pass(Masked& job, const Constants& constants, const MaskedThresholds& tuned, Plan& plan) {
  if (add_masked_vectors(job, constants, plan) || (joining_pays(job, tuned) && add_masked_joined(job, constants, plan)))
    return true;
  if (const std::optional<Lockstep> rest = bring_mask_together(job, tuned)) {
    add_masked_elements(job, constants, waiting_pays(job), plan);
    job.views = *rest;
  }
  return add_masked_elements(job, constants, waiting_pays(job), plan);
}

bool add_transposed(Masked& job, const Constants& constants, const MaskedThresholds& tuned, Plan& plan) {
  const auto add_copy = [&](const Copy& copy) { return plan.add(CopyJob{copy}), true; };
  return transpose_first(job, add_copy) && add_in_one_pass(job, constants, tuned, plan);
}

bool add_best_masked(Masked& job, const Constants& constants, const MaskedThresholds& tuned, Plan& plan) {
  if (job.may_overlap_itself()) return add_masked_elements(job, constants, /*waits=*/true, plan);
  if (job.views.count() >= tuned.least_transposed_elements && job.width <= tuned.widest_transposed_element) {
    transpose_first(job, [&](const Copy& copy) {
      return lines_read(copy, kWarp) >= tuned.transposed_lines &&
             add_if_transposing({copy}, tuned.least_gathered_elements, plan);
    });
  }
  return add_in_one_pass(job, constants, tuned, plan);
}

template <auto kAdd>
bool in_parts(const MaskedJob& job, const MaskedThresholds& tuned, Plan& plan) {
  return for_each_part(job.masked, [&](Masked part) { return kAdd(part, job.constants, tuned, plan); });
}

// Only the kernel that stores nothing back can write a destination that overlaps itself.
template <auto kAdd, bool... kWaits>
bool by_family(Masked& job, const Constants& constants, const MaskedThresholds&, Plan& plan) {
  return ((kWaits || ...) || !job.may_overlap_itself()) && kAdd(job, constants, kWaits..., plan);
}

}  // namespace

std::span<const Choice<MaskedJob>> MaskedJob::choices() {
  static constexpr Choice<MaskedJob> kChoices[] = {
      {"vectors", in_parts<by_family<add_masked_vectors>>},
      {"elements", in_parts<by_family<add_masked_elements, false>>},
      {"chosen_elements", in_parts<by_family<add_masked_elements, true>>},
      {"joined", in_parts<by_family<add_masked_joined>>},
      {"transposed_first", in_parts<add_transposed>},
  };
  return kChoices;
}

void MaskedJob::add_best(const Thresholds& tuned, Plan& plan) const { in_parts<add_best_masked>(*this, tuned, plan); }

void MaskedJob::describe(std::ostream& text) const {
  text << " choice of " << masked.width << "-byte elements: " << masked.views;
}

}  // namespace gemscopy::plan
