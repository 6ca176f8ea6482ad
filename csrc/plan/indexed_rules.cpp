#include "plan/indexed_rules.h"

#include <cmath>
#include <numeric>
#include <ranges>

#include "plan/list_rules.h"
#include "plan/reads.h"

namespace gemscopy::plan {
namespace {

// Staging reads whole rows of the table, so the indices must touch most of their sectors anyway. Short rows gain only
// where it widens many narrow stores.
bool staging_pays(const Indexed& job, const Thresholds& tuned) {
  const int64_t wanted = job.views[0].size, row_bytes = job.keys[0].size * job.width;
  const bool widens_stores = job.width <= tuned.widest_realigned_lookup && wanted >= tuned.long_run &&
                             2 * job.views.count() >= tuned.large_copy;
  return job.is_keyed(job.views[0]) && row_bytes >= tuned.long_row_bytes && wanted >= tuned.fair_run &&
         (row_bytes > tuned.staged_row_bytes || widens_stores) && wanted * tuned.staged_bytes_per_index >= row_bytes;
}

// A write's rows split sectors at any width, and only the ragged kernel asks for those early. That gains nothing in
// the cache, where wide words are quicker singly.
bool realigning_pays(const Indexed& job, const Thresholds& tuned) {
  if (job.is_lookup) return job.width <= tuned.widest_realigned_lookup;
  if (job.width >= 4 && 2 * job.views.count() * job.width < tuned.led_bytes) return false;
  return job.width < kVectorBytes &&
         (job.views[0].size >= tuned.shortest_ragged_row || job.row_bytes() >= tuned.long_row_bytes);
}

// Where rows are read more than once, a few columns of all of them at a time let the table stay in the cache. The more
// often they are read, the shorter the pieces that pay. Slabs are of one size, so each may overlap the next.
void cut_into_slabs(Indexed& job, const Thresholds& tuned) {
  if (!job.is_lookup || job.views.rank() != 2 || job.views[1].strides[Indexed::kSrc] != 0) return;
  Lockstep::Axis row = job.views[0];
  double table_rows = 1;
  for (const Indexed::Key& key : std::span(job.keys).first(job.key_count)) table_rows *= key.size;
  const double column_bytes = table_rows * row.strides[Indexed::kSrc], reads = job.views[1].size / table_rows;
  if (column_bytes * row.size <= tuned.cached_table_bytes) return;
  // Where a sector of the result belongs to two slabs, it is written in two parts, far apart in time.
  const bool splits_sectors = (job.views.addresses[Indexed::kDst] | job.views[1].strides[Indexed::kDst]) % kSectorBytes;
  const double shortest_bytes = tuned.slab_row_bytes / (splits_sectors ? std::min(reads * reads, 1.0) : reads * reads);
  const double shortest = std::max(shortest_bytes, tuned.long_row_bytes) / job.width;
  const double columns = std::max(shortest, tuned.slab_bytes / column_bytes);
  if (2 * columns > row.size || columns * column_bytes > tuned.cached_table_bytes) return;
  const int64_t unit = std::gcd<int64_t>(row.size, kSectorBytes / job.width), units = row.size / unit;
  const auto fewest = static_cast<int64_t>(std::ceil(row.size / columns));
  const auto overlap = [&](int64_t slabs) { return units % slabs * (slabs - 1); };
  const int64_t slabs = std::ranges::min(std::views::iota(fewest, fewest * 4 / 3 + 1), {}, overlap);
  if (overlap(slabs) > units * tuned.most_slab_overlap) return;
  const int64_t apart = units / slabs * unit;
  job.views[0].size = row.size - (slabs - 1) * apart;
  for (int64_t& stride : row.strides) stride *= apart;
  job.views.push_back({slabs, row.strides});
}

// Where each element has its own index, the steps along an outer axis share sectors of the table. They find them in
// the cache only if that axis comes soon. Returns what is left for a second launch.
std::optional<Lockstep> bring_indices_together(Indexed& job, const Thresholds& tuned) {
  if (job.key_count != 1 || !job.is_keyed(job.views[0]) || job.width >= kVectorBytes) return std::nullopt;
  const Indexed::Side table = job.is_lookup ? Indexed::kSrc : Indexed::kDst;
  const Indexed::Key& key = job.keys[0];
  int along = 0;
  double count = 1, reach = job.width;
  for (; along < job.views.rank() && job.views[along].strides[table] != 0; ++along) {
    count *= job.views[along].size;
    reach += (job.views[along].size - 1) * job.views[along].strides[table];
  }
  const double column_bytes = key.size * std::min<double>(reach / count, kSectorBytes);
  const double touched_bytes = std::min(count * column_bytes, reach + (key.size - 1.0) * key.stride);
  if (along == job.views.rank() || touched_bytes <= tuned.thrashed_table_bytes) return std::nullopt;
  if (count * job.views[along].size * kSectorBytes < tuned.some_fetches * touched_bytes) return std::nullopt;
  const double longest = std::min(tuned.slab_row_bytes / job.width, tuned.slab_bytes / column_bytes);
  const double run = std::max(longest, tuned.long_row_bytes / job.width);
  if (run * column_bytes > tuned.cached_table_bytes) return std::nullopt;
  return job.views.bring_forward(along, std::bit_floor(static_cast<uint64_t>(std::ceil(run))));
}

void add_best_indexed(Indexed job, const Pattern& constant, const Thresholds& tuned, Plan& plan) {
  const int64_t count = job.views.count();
  if (count >= tuned.medium_copy && staging_pays(job, tuned) && add_indexed_staged(job, tuned, plan)) return;
  std::optional<Lockstep> rest;
  if (count * job.width >= tuned.cached_bytes) {
    if (realigning_pays(job, tuned) && (add_indexed_joined(job, plan) || add_indexed_ragged(job, constant, plan)))
      return;
    cut_into_slabs(job, tuned);
    rest = bring_indices_together(job, tuned);
  }
  add_indexed(job, constant, plan);
  if (!rest) return;
  job.views = *rest;
  add_indexed(job, constant, plan);
}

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

// A source that would be read across its rows is moved into the destination by tiles, and the rest is done in place.
void transpose_first(Masked& job, const Thresholds& tuned, Plan& plan) {
  if (std::ranges::any_of(Masked::kSources, [&](Masked::Side side) { return job.is_dst(side); })) return;
  for (const Masked::Side source : Masked::kSources) {
    const Copy copy = copy_into_dst(job, source);
    if (job.is_constant(source) || !fits_one_launch(copy) || lines_read(copy, kWarp) < tuned.many_lines) continue;
    if (!sides_of(copy.dims) || !add_if_better_alone(copy, tuned, plan)) continue;
    job.views.addresses[source] = job.views.addresses[Masked::kDst];
    for (Lockstep::Axis& axis : job.views.axes()) axis.strides[source] = axis.strides[Masked::kDst];
    return job.views.merge();
  }
}

bool joining_pays(const Masked& job, const Thresholds& tuned) {
  return job.views.count() >= tuned.slow_reads && std::ranges::all_of(Masked::kRead, [&](Masked::Side side) {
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
std::optional<Lockstep> bring_mask_together(Masked& job, const Thresholds& tuned) {
  Lockstep& views = job.views;
  if (2 * views.count() < tuned.medium_copy || views.rank() >= tuned.most_quick_axes) return std::nullopt;
  if (views[0].strides[Masked::kMask] < kSectorBytes) return std::nullopt;
  int along = 0;
  int64_t sectors = 1;
  for (; along < views.rank() && views[along].strides[Masked::kMask] != 1; ++along) {
    if (views[along].strides[Masked::kMask] != 0) sectors *= views[along].size;
  }
  if (along == views.rank() || views[along].size < tuned.shortest_mask_run || sectors < tuned.crossed_mask_reads)
    return std::nullopt;
  return views.bring_forward(along, std::ceil(tuned.aligned_run_bytes / job.width));
}

void add_best_masked(Masked job, const Constants& constants, const Thresholds& tuned, Plan& plan) {
  if (job.may_overlap_itself()) return add_masked_elements(job, constants, /*waits=*/true, plan);
  if (job.views.count() >= tuned.transposed_source && job.width < 8) transpose_first(job, tuned, plan);
  if (add_masked_vectors(job, constants, plan)) return;
  if (joining_pays(job, tuned) && add_masked_joined(job, constants, plan)) return;
  const std::optional<Lockstep> rest = bring_mask_together(job, tuned);
  add_masked_elements(job, constants, waiting_pays(job), plan);
  if (!rest) return;
  job.views = *rest;
  add_masked_elements(job, constants, waiting_pays(job), plan);
}

}  // namespace

Plan plan_indexed(const Indexed& job, const Pattern& constant, const Thresholds& tuned) {
  Plan plan;
  for_each_half(job, [&](const Indexed& part) { add_best_indexed(part, constant, tuned, plan); });
  return plan;
}

Plan plan_masked(const Masked& job, const Constants& constants, const Thresholds& tuned) {
  Plan plan;
  for_each_half(job, [&](const Masked& part) { add_best_masked(part, constants, tuned, plan); });
  return plan;
}

}  // namespace gemscopy::plan
