#include "plan/atomic_sum/job.h"

#include "plan/atomic_sum/families.h"
#include "plan/copy/job.h"

namespace gemscopy::plan {
namespace {

using enum Indexed::Side;
constexpr int64_t kMostIndicesByColumn = 16;

bool has_index_vector(const Indexed& sum) {
  const int along = term_axis(sum);
  const auto keyed = std::ranges::count_if(sum.views.axes(), [&](const auto& axis) { return sum.is_keyed(axis); });
  return along < sum.views.rank() && keyed == 1 && sum.is_keyed(sum.views[along]);
}

// A warp's atomics should be neighbours in the table, even if its loads are not. Swaps should meet as little as they
// can.
void follow_the_table(Indexed& sum, Element element) {
  const Lockstep::Axis terms = sum.views.take(term_axis(sum));
  const auto axes = sum.views.axes();
  std::ranges::sort(axes, {}, [](const Lockstep::Axis& axis) { return axis.strides[kDst]; });
  const auto is_inside = [&](const auto& axis) { return swaps(element) || axis.strides[kDst] < sum.keys[0].stride; };
  sum.views.insert(std::ranges::count_if(axes, is_inside), terms);
  sum.views.merge();
}

bool add_direct(const AtomicSumJob& job, const AtomicSumThresholds& tuned, Plan& plan) {
  Indexed sum = job.indexed;
  if (has_index_vector(sum)) follow_the_table(sum, job.element);
  return for_each_part(sum, [&](const Indexed& part) { return add_atomic_sum(job, part, {}, tuned, plan); });
}

bool add_sorted(const AtomicSumJob& job, const AtomicSumThresholds& tuned, Plan& plan) {
  if (!has_index_vector(job.indexed)) return false;
  Indexed sum = job.indexed;
  const int along = term_axis(sum);
  const Lockstep::Axis terms = sum.views[along];
  Positions positions{sum, sum.keys[0].size, {}};
  positions.keys.keys[0].stride = 1;
  positions.keys.views = {};
  positions.keys.views.addresses[kFirstKey] = sum.views.addresses[kFirstKey];
  positions.keys.views.push_back({terms.size, {0, 0, terms.strides[kFirstKey]}});
  const Sort sort(positions, tuned);
  if (!Sort::is_possible(positions) || sort.scratch_bytes() > job.most_scratch_bytes) return false;

  sum.views.addresses[kFirstKey] = sort.add_to(plan, plan.add_temporary(sort.scratch_bytes()));
  sum.keys[0].width = sizeof(int64_t);
  sum.views[along].strides = {0, 0, sizeof(int64_t)};
  return for_each_part(
      sum, [&](const Indexed& part) { return add_atomic_sum(job, part, terms.strides[kSrc], tuned, plan); });
}

// Copies the source so that each row's terms follow each other, if there is room for that.
void gather_terms(Indexed& sum, int64_t most_bytes, Plan& plan) {
  const int along = term_axis(sum);
  Copy copy{0, sum.views.addresses[kSrc], sum.width, sum.width, {}, {}, sum.src_storage};
  Lockstep views = sum.views;
  views.insert(0, views.take(along));
  int64_t bytes = sum.width;
  for (auto& [size, strides] : views.axes()) {
    if (strides[kSrc] == 0) continue;
    copy.dims.push_back({size, bytes, std::exchange(strides[kSrc], bytes)});
    bytes *= size;
  }
  if (bytes > most_bytes) return;
  copy.dst = views.addresses[kSrc] = plan.add_temporary(bytes);
  simplify(copy);
  plan.add(CopyJob{copy});
  sum.views = views;
}

bool add_staged(const AtomicSumJob& job, const AtomicSumThresholds& tuned, Plan& plan) {
  if (!can_stage(job)) return false;
  Indexed sum = job.indexed;
  if (sum.views[term_axis(sum)].strides[kSrc] > tuned.longest_staged_step_bytes)
    gather_terms(sum, job.most_scratch_bytes, plan);
  return for_each_part(sum, [&](const Indexed& part) {
    return add_atomic_sum_staged(job, part, tuned, plan) || add_atomic_sum(job, part, {}, tuned, plan);
  });
}

bool sorting_pays(const AtomicSumJob& job, const AtomicSumThresholds& tuned) {
  const Indexed& sum = job.indexed;
  const int64_t indices = sum.views[term_axis(sum)].size, terms = sum.views.count();
  const bool is_crowded =
      indices >= sum.keys[0].size * tuned.crowded_terms_per_element && terms >= tuned.least_crowded_sorted_terms;
  if (is_crowded && !job.element.is_float() && terms / indices * sum.width >= int64_t{sizeof(int64_t)}) return true;
  const bool is_sparse = indices < sum.keys[0].size;
  return sum.has_rows() && sum.row_bytes() >= tuned.shortest_sorted_row_bytes &&
         sum.views.count() * sum.width >= (is_sparse ? tuned.least_sparse_sorted_bytes : tuned.least_sorted_bytes);
}

// Shared memory serves atomics faster than the cache does where they meet, or where each is a request of its own.
bool staging_pays(const Indexed& sum, const AtomicSumThresholds& tuned) {
  const auto& [indices, strides] = sum.views[term_axis(sum)];
  const int64_t terms = sum.views.count(), size = sum.keys[0].size;
  const bool is_along_rows = sum.keys[0].stride <= 2 * sum.width || strides[kSrc] == sum.width || sum.views.rank() == 1;
  const bool meet_often = indices >= size * tuned.crowded_terms_per_element && terms >= tuned.least_crowded_terms &&
                          terms / indices * size <= tuned.largest_crowded_table;
  if (indices < tuned.fewest_staged_indices) return false;
  if (meet_often) return is_along_rows || (strides[kSrc] != 0 && strides[kSrc] <= kSectorBytes);
  // In the cache, the atomics for a short row share their requests.
  const bool is_short = sum.keys[0].stride <= 2 * sum.width && size < tuned.shortest_staged_row;
  return is_along_rows && !is_short && terms >= tuned.least_staged_terms &&
         indices * tuned.staged_elements_per_index >= size;
}

}  // namespace

Obstacle AtomicSumJob::obstacle(const AtomicSumThresholds& tuned) const {
  if (widest_adder(Family::kAtomicSum, element, 0, indexed.views.rank()) == nullptr) return Reason::kLayout;
  // For so few indices each of aten's threads takes a column, and its atomics never meet.
  const bool has_few = has_index_vector(indexed) && indexed.views[term_axis(indexed)].size <= kMostIndicesByColumn;
  const bool is_slow =
      swaps(element) || (indexed.word_width() < kVectorBytes && indexed.views.count() >= tuned.least_terms_by_column);
  return has_few && is_slow ? Reason::kNotFaster : Obstacle();
}

std::span<const Choice<AtomicSumJob>> AtomicSumJob::choices() {
  static constexpr Choice<AtomicSumJob> kChoices[] = {
      {"direct", add_direct}, {"sorted", add_sorted}, {"staged", add_staged}};
  return kChoices;
}

void AtomicSumJob::add_best(const Thresholds& tuned, Plan& plan) const {
  if (term_axis(indexed) < indexed.views.rank()) {
    if (sorting_pays(*this, tuned) && add_sorted(*this, tuned, plan)) return;
    if (staging_pays(indexed, tuned) && add_staged(*this, tuned, plan)) return;
  }
  add_direct(*this, tuned, plan);
}

void AtomicSumJob::describe(std::ostream& text) const {
  text << " of " << element.width << "-byte elements into " << indexed.keys[0].size << " rows: " << indexed.views;
}

}  // namespace gemscopy::plan
