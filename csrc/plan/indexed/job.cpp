#include "plan/indexed/job.h"

#include <cmath>
#include <numeric>
#include <ranges>

#include "plan/indexed/families.h"

namespace gemscopy::plan {
namespace {

// Staging reads whole rows of the table, so the indices must touch most of their sectors anyway. Short rows gain only
// where it widens many narrow stores.
bool staging_pays(const Indexed& job, const IndexedThresholds& tuned) {
  const int64_t wanted = job.views[0].size, row_bytes = job.keys[0].size * job.width;
  const bool widens_stores = job.width <= tuned.widest_widened_word && wanted >= tuned.fewest_widened_indices &&
                             job.views.count() >= tuned.least_widened_elements;
  return job.is_keyed(job.views[0]) && row_bytes >= tuned.shortest_staged_row_bytes &&
         wanted >= tuned.fewest_staged_indices && (row_bytes > tuned.staged_row_bytes || widens_stores) &&
         wanted * tuned.staged_bytes_per_index >= row_bytes;
}

// A write's rows split sectors at any width, and only the ragged kernel asks for those early. That gains nothing in
// the cache, where wide words are quicker singly.
bool realigning_pays(const Indexed& job, const IndexedThresholds& tuned) {
  if (job.is_lookup) return job.width <= tuned.widest_realigned_lookup;
  if (job.width > tuned.widest_realigned_cached_write && 2 * job.views.count() * job.width < tuned.uncached_bytes)
    return false;
  return job.width < kVectorBytes &&
         (job.views[0].size >= tuned.shortest_ragged_row || job.row_bytes() >= tuned.ragged_row_bytes);
}

// Where rows are read more than once, a few columns of all of them at a time let the table stay in the cache. The more
// often they are read, the shorter the pieces that pay. Slabs are of one size, so each may overlap the next.
void cut_into_slabs(Indexed& job, const IndexedThresholds& tuned) {
  if (!job.is_lookup || job.views.rank() != 2 || job.views[1].strides[Indexed::kSrc] != 0) return;
  Lockstep::Axis row = job.views[0];
  double table_rows = 1;
  for (const Indexed::Key& key : std::span(job.keys).first(job.key_count)) table_rows *= key.size;
  const double column_bytes = table_rows * row.strides[Indexed::kSrc], reads = job.views[1].size / table_rows;
  if (column_bytes * row.size <= tuned.cached_table_bytes) return;
  // Where a sector of the result belongs to two slabs, it is written in two parts, far apart in time.
  const bool splits_sectors = (job.views.addresses[Indexed::kDst] | job.views[1].strides[Indexed::kDst]) % kSectorBytes;
  const double shortest_bytes = tuned.slab_row_bytes / (splits_sectors ? std::min(reads * reads, 1.0) : reads * reads);
  const double shortest = std::max(shortest_bytes, tuned.shortest_slab_row_bytes) / job.width;
  const double columns = std::max(shortest, tuned.slab_bytes / column_bytes);
  if (tuned.fewest_slabs * columns > row.size || columns * column_bytes > tuned.cached_table_bytes) return;
  const int64_t unit = std::gcd<int64_t>(row.size, kSectorBytes / job.width), units = row.size / unit;
  const auto fewest = static_cast<int64_t>(std::ceil(row.size / columns));
  const auto overlap = [&](int64_t slabs) { return units % slabs * (slabs - 1); };
  const int64_t extra = fewest * tuned.most_extra_slabs;
  const int64_t slabs = std::ranges::min(std::views::iota(fewest, fewest + extra + 1), {}, overlap);
  if (overlap(slabs) > units * tuned.most_slab_overlap) return;
  const int64_t apart = units / slabs * unit;
  job.views[0].size = row.size - (slabs - 1) * apart;
  for (int64_t& stride : row.strides) stride *= apart;
  job.views.push_back({slabs, row.strides});
}

// Where each element has its own index, the steps along an outer axis share sectors of the table. They find them in
// the cache only if that axis comes soon. Returns what is left for a second launch.
std::optional<Lockstep> bring_indices_together(Indexed& job, const IndexedThresholds& tuned) {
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
  if (count * job.views[along].size * kSectorBytes < tuned.slab_uses_per_sector * touched_bytes) return std::nullopt;
  const double longest = std::min(tuned.slab_row_bytes / job.width, tuned.slab_bytes / column_bytes);
  const double run = std::max(longest, tuned.shortest_slab_row_bytes / job.width);
  if (run * column_bytes > tuned.cached_table_bytes) return std::nullopt;
  return job.views.bring_forward(along, std::bit_floor(static_cast<uint64_t>(std::ceil(run))));
}

bool add_words(Indexed& job, const Pattern& constant, const IndexedThresholds&, Plan& plan) {
  return add_indexed(job, constant, plan);
}

bool add_realigned(Indexed& job, const Pattern& constant, const IndexedThresholds&, Plan& plan) {
  return add_indexed_joined(job, plan) || add_indexed_ragged(job, constant, plan);
}

bool add_staged(Indexed& job, const Pattern&, const IndexedThresholds& tuned, Plan& plan) {
  return add_indexed_staged(job, tuned.staged_programs, plan);
}

bool add_best_indexed(Indexed& job, const Pattern& constant, const IndexedThresholds& tuned, Plan& plan) {
  const int64_t count = job.views.count();
  if (count >= tuned.least_staged_elements && staging_pays(job, tuned) && add_staged(job, constant, tuned, plan))
    return true;
  if (count * job.width < tuned.plain_bytes) return add_indexed(job, constant, plan);
  if (realigning_pays(job, tuned) && add_realigned(job, constant, tuned, plan)) return true;
  cut_into_slabs(job, tuned);
  if (const std::optional<Lockstep> rest = bring_indices_together(job, tuned)) {
    add_indexed(job, constant, plan);
    job.views = *rest;
  }
  return add_indexed(job, constant, plan);
}

template <auto kAdd>
bool in_parts(const IndexedJob& job, const IndexedThresholds& tuned, Plan& plan) {
  return for_each_part(job.indexed, [&](Indexed part) { return kAdd(part, job.constant, tuned, plan); });
}

}  // namespace

std::span<const Choice<IndexedJob>> IndexedJob::choices() {
  static constexpr Choice<IndexedJob> kChoices[] = {
      {"words", in_parts<add_words>}, {"realigned", in_parts<add_realigned>}, {"staged", in_parts<add_staged>}};
  return kChoices;
}

void IndexedJob::add_best(const Thresholds& tuned, Plan& plan) const { in_parts<add_best_indexed>(*this, tuned, plan); }

void IndexedJob::describe(std::ostream& text) const {
  text << (indexed.is_lookup   ? " lookup"
           : indexed.is_fill() ? " fill"
                               : " write")
       << " of " << indexed.width << "-byte words: " << indexed.views;
}

}  // namespace gemscopy::plan
