#include "plan/atomic_sum/families.h"

#include "plan/common/reads.h"
#include "plan/common/row_parts.h"

namespace gemscopy::plan {
namespace {

using enum Indexed::Side;
constexpr int kFirstRow = 3;                                          // the staged walk's last side
constexpr int64_t kMostTermsOfThread = 32, kLongestPeriod = 1 << 20;  // so that a thread's last index fits an int

// In vectors, from one term of an element to the next that a thread can take while its warp reads on.
int64_t period_of(const Indexed& sum, int64_t batch) {
  if (term_axis(sum) == sum.views.rank()) return kWarp;
  int64_t run = 1;
  for (int i = 0; i < term_axis(sum) && sum.views[i].strides[kFirstKey] == 0; ++i) run *= sum.views[i].size;
  if (run > kLongestPeriod || run * batch > sum.views.count()) return kWarp;  // or batches would be partly empty
  return run >= kWarp / 4 ? run : run * ceil_div(kWarp, run);
}

// Best is the longest along which the indices repeat.
Lockstep::Axis take_staged_rows(Lockstep& outer) {
  if (outer.rank() == 0) return {1, {}};
  const auto length_if_shared = [](const Lockstep::Axis& axis) { return axis.strides[kFirstKey] == 0 ? axis.size : 0; };
  return outer.take(std::ranges::max_element(outer.axes(), {}, length_if_shared) - outer.axes().begin());
}

bool has_vectors(const Lockstep& views, int side, int64_t row_bytes) {
  uint64_t bits = views.addresses[side] | row_bytes;
  for (const Lockstep::Axis& axis : views.axes()) bits |= axis.strides[side];
  return bits % kVectorBytes == 0;
}

const Variant& widest_for(Element element, int alignment, const AtomicSumThresholds& tuned) {
  return *widest_adder(Family::kAtomicSum, element, std::min<double>(widest_word(alignment), tuned.widest_atomic_bytes),
                       0);
}

// How many batches of terms a thread should take.
double batches_for(const AtomicSumJob& job, const Indexed& part, const Variant& variant, bool is_sorted,
                   const AtomicSumThresholds& tuned) {
  const int along = term_axis(part);
  const int64_t met = along < part.views.rank() ? part.views[along].size / part.keys[0].size : 0;
  const int64_t batches = part.views.count() / (variant.block / variant.threads);
  if (is_sorted) return batches / tuned.sorted_threads;
  // A compare-and-swap is repeated for each thread that it meets, so there fewer threads are faster.
  if (swaps(job.element)) return met;
  // The cache does one atomic at a time on a line. With more terms for each thread, more rows are under way at once.
  return met > 1 && (variant.vec == 1 || variant.block_b != 0) ? batches / tuned.crowded_threads : 1;
}

const Variant& adder_for(const AtomicSumJob& job, const Indexed& part, std::optional<int64_t> sorted_step,
                         const AtomicSumThresholds& tuned) {
  const Variant& widest = widest_for(job.element, part.word_width() | sorted_step.value_or(0), tuned);
  if (widest.vec > 1) return widest;
  if (outgrows_span(job)) {
    return *cheapest(variants_of(Family::kAtomicSum, 2, 2), false, 0,
                     [&](const Variant& one) { return one.kind == widest.kind && one.vec == 1 ? one.block : kUnfit; });
  }
  const Variant* of_parts = adder_of_parts(Family::kAtomicSum, job.element);
  const bool pays = part.has_rows() && part.row_bytes() >= tuned.shortest_parted_row_bytes &&
                    part.views.count() >= tuned.least_parted_terms;
  return of_parts != nullptr && pays ? *of_parts : widest;
}

}  // namespace

int term_axis(const Indexed& sum) {
  const auto axes = sum.views.axes();
  return std::ranges::find(axes, 0, [](const Lockstep::Axis& axis) { return axis.strides[kDst]; }) - axes.begin();
}

bool outgrows_span(const AtomicSumJob& job) {
  const Indexed& sum = job.indexed;
  int64_t last = sum.views.addresses[kDst] + (sum.keys[0].size - 1) * sum.keys[0].stride;
  for (const auto& [size, strides] : sum.views.axes()) last += (size - 1) * strides[kDst];
  return job.element.width == 2 && last >= job.span[1];
}

bool has_vector_atomics(const AtomicSumJob& job, const AtomicSumThresholds& tuned) {
  return widest_for(job.element, job.indexed.word_width(), tuned).vec > 1;
}

bool add_atomic_sum(const AtomicSumJob& job, Indexed part, std::optional<int64_t> sorted_step,
                    const AtomicSumThresholds& tuned, Plan& plan) {
  const Variant& variant = adder_for(job, part, sorted_step, tuned);
  const int64_t batch = variant.block / variant.threads;
  Lockstep& views = part.views;
  views[0].size /= variant.vec;
  for (int64_t& stride : views[0].strides) stride *= variant.vec;
  const auto parts = variant.block_b != 0 ? cut_into_parts(views, variant) : std::array<int32_t, 4>{};
  views.merge();
  const int64_t count = views.count(), period = period_of(part, batch);
  const int64_t batches = std::clamp<double>(batches_for(job, part, variant, sorted_step.has_value(), tuned), 1,
                                             kMostTermsOfThread / batch);
  const int64_t threads = ceil_div(count, batches * batch * period) * period;
  plan.add(variant, ceil_div(threads, variant.threads),
           AtomicSumArguments{.dst = views.addresses[kDst],
                              .src = views.addresses[kSrc],
                              .keys = part,
                              .span = job.span,
                              .sorted_step = sorted_step.value_or(0),
                              .alpha = job.alpha.value_or(Pattern()),
                              .scales = job.alpha.has_value(),
                              .is_sorted = sorted_step.has_value(),
                              .count = count,
                              .batches = batches,
                              .period = period,
                              .parts = parts,
                              .dims = {views.axes(), variant.sides}});
  return true;
}

bool can_stage(const AtomicSumJob& job) {
  const Indexed& sum = job.indexed;
  const Variant* variant = widest_adder(Family::kAtomicSumStaged, job.element, kVectorBytes, sum.views.rank() - 1);
  return variant != nullptr && term_axis(sum) < sum.views.rank() && sum.keys[0].size <= variant->block &&
         sum.keys[0].size * sum.keys[0].stride < kLaunchLimit;
}

bool add_atomic_sum_staged(const AtomicSumJob& job, const Indexed& part, const AtomicSumThresholds& tuned, Plan& plan) {
  if (term_axis(part) == part.views.rank()) return false;
  const Variant& variant = *widest_adder(Family::kAtomicSumStaged, job.element, kVectorBytes, 0);
  const auto [key_width, size, step] = part.keys[0];
  Lockstep outer = part.views;
  const Lockstep::Axis terms = outer.take(term_axis(part));
  const bool is_wide_dst =
      step == part.width && tuned.widest_atomic_bytes >= kVectorBytes && has_vectors(outer, kDst, size * step);
  const bool is_wide_src = terms.strides[kSrc] == part.width && has_vectors(outer, kSrc, terms.size * part.width);
  const int64_t all_rows = outer.count(), pitch = ceil_div(size, variant.vec) * variant.vec;
  const Lockstep::Axis rows = take_staged_rows(outer);

  // The smaller the teams, the more often shared indices are read.
  const int64_t team_size = std::min<int64_t>(ceil_div(terms.size, kStagedTerms), variant.threads);
  const int64_t most_rows = std::min(variant.block / pitch, rows.size);
  const int64_t teams = std::min(variant.threads / team_size, most_rows);
  const int64_t most_repeats = rows.strides[kFirstKey] == 0 ? most_rows / teams : 1;
  const int64_t repeats = std::clamp<double>(all_rows / teams / tuned.staged_programs, 1, most_repeats);
  const int64_t held = teams * repeats;
  Lockstep::Axis programs{ceil_div(rows.size, held), rows.strides};
  programs.strides[kFirstRow] = 1;
  for (int64_t& stride : programs.strides) stride *= held;
  outer.insert(0, programs);
  // Each piece adds a whole row to the table, so it must have more terms than that.
  const int64_t round = variant.threads * kStagedTerms, most_pieces = ceil_div(terms.size, std::max(round, 4 * size));
  const int64_t wanted_pieces = std::clamp<double>(tuned.staged_programs / outer.count(), 1, most_pieces);
  const int64_t piece_terms = ceil_div(terms.size, wanted_pieces * round) * round;
  const int64_t pieces = ceil_div(terms.size, piece_terms);
  plan.add(variant, outer.count() * pieces,
           AtomicSumStagedArguments{.dst = outer.addresses[kDst],
                                    .src = outer.addresses[kSrc],
                                    .keys = part,
                                    .span = job.span,
                                    .alpha = job.alpha.value_or(Pattern()),
                                    .scales = job.alpha.has_value(),
                                    .rows = rows.size,
                                    .pitch = pitch,
                                    .pitch_vectors = pitch / variant.vec,
                                    .terms = terms.size,
                                    .pieces = pieces,
                                    .piece_terms = piece_terms,
                                    .team_size = team_size,
                                    .teams = teams,
                                    .repeats = repeats,
                                    .dst_row = rows.strides[kDst],
                                    .src_row = rows.strides[kSrc],
                                    .key_row = rows.strides[kFirstKey],
                                    .src_step = terms.strides[kSrc],
                                    .key_step = terms.strides[kFirstKey],
                                    .is_wide_dst = is_wide_dst,
                                    .is_wide_src = is_wide_src,
                                    .dims = {outer.axes(), variant.sides}});
  return true;
}

}  // namespace gemscopy::plan
