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

// A warp's atomics should be neighbours in the table, even if its loads are not. The terms' axis goes before the first
// whose step in the table is this long.
bool add_in_table_order(const AtomicSumJob& job, int64_t terms_step, const AtomicSumThresholds& tuned, Plan& plan) {
  Indexed sum = job.indexed;
  if (has_index_vector(sum)) {
    const Lockstep::Axis terms = sum.views.take(term_axis(sum));
    const auto axes = sum.views.axes();
    std::ranges::sort(axes, {}, [](const Lockstep::Axis& axis) { return axis.strides[kDst]; });
    const auto is_inside = [&](const Lockstep::Axis& axis) { return axis.strides[kDst] < terms_step; };
    sum.views.insert(std::ranges::count_if(axes, is_inside), terms);
    sum.views.merge();
  }
  return for_each_part(sum, [&](const Indexed& part) { return add_atomic_sum(job, part, {}, tuned, plan); });
}

// One index's slice after another, so that the lanes of a warp do not meet however skewed the indices are.
bool add_direct(const AtomicSumJob& job, const AtomicSumThresholds& tuned, Plan& plan) {
  return add_in_table_order(job, INT64_MAX, tuned, plan);
}

bool add_along_rows(const AtomicSumJob& job, const AtomicSumThresholds& tuned, Plan& plan) {
  return has_index_vector(job.indexed) && add_in_table_order(job, job.indexed.keys[0].stride, tuned, plan);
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

int64_t index_count(const Indexed& sum) {
  return term_axis(sum) < sum.views.rank() ? sum.views[term_axis(sum)].size : 1;
}

bool is_crowded(const Indexed& sum, const AtomicSumThresholds& tuned) {
  return index_count(sum) >= sum.keys[0].size * tuned.crowded_terms_per_element;
}

bool sorting_pays(const AtomicSumJob& job, const AtomicSumThresholds& tuned) {
  const Indexed& sum = job.indexed;
  if (!has_index_vector(sum)) return false;
  const int64_t indices = index_count(sum), terms = sum.views.count(), row_bytes = sum.has_rows() ? sum.row_bytes() : 0;
  if (swaps(job.element))
    return terms >= tuned.least_sorted_integers && row_bytes >= kVectorBytes && indices > kMostIndicesByColumn;
  if (!job.element.is_float()) {
    return terms >= tuned.least_sorted_integers && indices >= tuned.fewest_sorted_crowded_indices &&
           is_crowded(sum, tuned) && terms / indices * sum.width >= int64_t{sizeof(int64_t)};
  }
  const bool is_sparse = indices < sum.keys[0].size;
  return row_bytes >= tuned.shortest_sorted_row_bytes && indices >= tuned.fewest_sorted_indices &&
         terms * sum.width >= (is_sparse ? tuned.least_sparse_sorted_bytes : tuned.least_sorted_bytes);
}

// Shared memory serves atomics faster than the cache does where they meet, or where each is a request of its own.
bool staging_pays(const AtomicSumJob& job, const AtomicSumThresholds& tuned) {
  const Indexed& sum = job.indexed;
  if (!can_stage(job) || index_count(sum) < tuned.fewest_staged_indices) return false;
  const int64_t indices = index_count(sum), terms = sum.views.count(), size = sum.keys[0].size;
  const int64_t step = sum.views[term_axis(sum)].strides[kSrc], table_size = terms / indices * size;
  const bool has_dense_rows = (size > 1 ? sum.keys[0].stride : step) <= 2 * sum.width;  // one element has no stride
  const bool is_along_rows = has_dense_rows || sum.views.rank() == 1 || (step == sum.width && !has_index_vector(sum));
  if (is_crowded(sum, tuned) && terms >= tuned.least_crowded_table_terms && table_size <= tuned.largest_crowded_table) {
    return is_along_rows || (step != 0 && step <= kSectorBytes) ||
           (terms >= tuned.least_scattered_terms && !has_vector_atomics(job, tuned));
  }
  if (!is_along_rows || outgrows_span(job)) return false;
  if (is_crowded(sum, tuned) && indices >= tuned.fewest_crowded_row_indices && terms >= tuned.least_crowded_row_terms)
    return true;
  // In the cache, the atomics for a short row share their requests.
  if (has_dense_rows && size < tuned.shortest_staged_row) return false;
  if (sum.width == 4 && table_size * sum.width < tuned.least_staged_float32_bytes) return false;
  return terms >= tuned.least_staged_terms && indices * tuned.staged_elements_per_index >= size;
}

// Where the table is densest along the indexed dimension, an index's slice would take a sector for each element.
bool going_along_rows_pays(const AtomicSumJob& job, const AtomicSumThresholds& tuned) {
  const Indexed& sum = job.indexed;
  const auto is_dense = [&](const auto& axis) {
    return axis.strides[kDst] != 0 && axis.strides[kDst] <= 2 * sum.width;
  };
  if (!has_index_vector(sum) || swaps(job.element) || std::ranges::any_of(sum.views.axes(), is_dense)) return false;
  return sum.views[term_axis(sum)].strides[kSrc] <= tuned.longest_dense_step * sum.width ||
         sum.keys[0].size * sum.keys[0].stride <= tuned.longest_short_row_bytes ||
         sum.views.count() / index_count(sum) * sum.keys[0].size * sum.width >= tuned.uncached_table_bytes;
}

// Note [Plain atomics]
// Without vectors, a sort or shared memory, we make the very atomics that aten makes. A small sum still gains its
// launch's cost. A large one is as fast as its threads happen to meet, which depends on indices that we cannot see.
bool is_as_fast_in_aten(const AtomicSumJob& job, const AtomicSumThresholds& tuned, bool is_by_element) {
  const Indexed& sum = job.indexed;
  const int64_t terms = sum.views.count();
  // For so few indices each of index_add's threads takes a column, and its atomics never meet.
  if (!is_by_element && has_index_vector(sum) && index_count(sum) <= kMostIndicesByColumn &&
      (swaps(job.element) || (sum.word_width() < kVectorBytes && terms >= tuned.least_terms_by_column)))
    return true;
  if (has_vector_atomics(job, tuned)) return false;
  if (outgrows_span(job) && is_crowded(sum, tuned)) return true;  // our swaps lose to aten's where threads meet
  if (swaps(job.element) || outgrows_span(job)) return terms >= tuned.least_swapped_terms;
  const bool is_parted = job.element.is_float() && sum.has_rows() && sum.row_bytes() >= tuned.shortest_parted_row_bytes;
  const bool is_spread = sum.is_keyed(sum.views[0]) && sum.keys[0].size >= tuned.shortest_scattered_row;
  return (is_by_element || index_count(sum) == 1) && terms >= tuned.least_scattered_terms && !is_parted && !is_spread;
}

}  // namespace

Obstacle AtomicSumJob::obstacle(const AtomicSumThresholds& tuned, bool is_by_element) const {
  if (widest_adder(Family::kAtomicSum, element, 0, indexed.views.rank()) == nullptr) return Reason::kLayout;
  const bool gains =
      !is_as_fast_in_aten(*this, tuned, is_by_element) || sorting_pays(*this, tuned) || staging_pays(*this, tuned);
  return gains ? Obstacle() : Reason::kNotFaster;
}

std::span<const Choice<AtomicSumJob>> AtomicSumJob::choices() {
  static constexpr Choice<AtomicSumJob> kChoices[] = {
      {"direct", add_direct}, {"along_rows", add_along_rows}, {"sorted", add_sorted}, {"staged", add_staged}};
  return kChoices;
}

void AtomicSumJob::add_best(const Thresholds& tuned, Plan& plan) const {
  if (sorting_pays(*this, tuned) && add_sorted(*this, tuned, plan)) return;
  if (staging_pays(*this, tuned) && add_staged(*this, tuned, plan)) return;
  if (going_along_rows_pays(*this, tuned) && add_along_rows(*this, tuned, plan)) return;
  add_direct(*this, tuned, plan);
}

void AtomicSumJob::describe(std::ostream& text) const {
  text << " of " << element.width << "-byte elements into " << indexed.keys[0].size << " rows: " << indexed.views;
}

}  // namespace gemscopy::plan
