#include "plan/window_sum/job.h"

namespace gemscopy::plan {
namespace {

using enum WindowSum::Side;
constexpr int kAlong = 2, kFirstSpread = 3;  // the walk's other sides

int rank_of(const WindowSum& sum) {
  return sum.linear.rank() + std::ranges::count_if(sum.spreads, [](const Spread& one) { return one.size > 1; });
}

// The axis along which a thread repeats. If that were the innermost, only whole vectors would fill the sectors.
int repeated_axis(const WindowSum& sum, bool in_vectors) {
  const std::optional<int> written = sum.vector_axis(kDst), read = sum.vector_axis(kSrc);
  if (in_vectors && read && (!sum.is_innermost(*read) || written == read)) return *read;
  int best = 0;
  for (int i = 1; i < sum.linear.rank(); ++i) {
    if (sum.linear[i].size > sum.linear[best].size || (in_vectors && sum.is_innermost(best))) best = i;
  }
  return best;
}

bool add_window_sum(const WindowSum& sum, bool in_vectors, Plan& plan) {
  const Variant& variant = *widest_adder(Family::kWindowSum, sum.element, in_vectors ? kVectorBytes : 0, 0);
  const int axis = repeated_axis(sum, in_vectors);
  const bool is_wide_dst = sum.vector_axis(kDst) == axis, is_wide_src = sum.vector_axis(kSrc) == axis;
  const bool is_inner = sum.is_innermost(axis);
  const auto [length, steps] = sum.linear[axis];
  if (in_vectors && (variant.vec == 1 || length < variant.vec || (is_inner && !is_wide_dst))) return false;

  Lockstep views = sum.linear;
  views.take(axis);
  for (int i = 0; i < std::ssize(sum.spreads); ++i) {
    Lockstep::Axis spread{sum.spreads[i].size, {sum.spreads[i].dst}};
    spread.strides[kFirstSpread + i] = 1;
    views.push_back(spread);
  }
  views.sort_and_merge();
  const int64_t per_thread = variant.block / variant.threads * variant.vec;
  Lockstep::Axis groups{ceil_div(length, per_thread), {}};
  groups.strides[kAlong] = is_inner ? variant.vec : per_thread;
  int place = std::ranges::count_if(views.axes(), [&](const auto& one) { return one.strides[kDst] < steps[kDst]; });
  // The rest of the source's cache lines must be wanted soon.
  if (is_wide_src) place = std::min(place, 1);
  views.insert(place, groups);
  views.merge();
  plan.add(variant, ceil_div(views.count(), variant.threads),
           WindowSumArguments{.dst = views.addresses[kDst],
                              .src = views.addresses[kSrc],
                              .count = views.count(),
                              .addition = static_cast<int>(sum.addition),
                              .length = length,
                              .apart = variant.vec * (is_inner ? groups.size : 1),
                              .dst_step = steps[kDst],
                              .src_step = steps[kSrc],
                              .is_wide_dst = is_wide_dst,
                              .is_wide_src = is_wide_src,
                              .x = sum.spreads[0],
                              .y = sum.spreads[1],
                              .z = sum.spreads[2],
                              .dims = {views.axes(), variant.sides}});
  return true;
}

template <bool kInVectors>
bool add_in_parts(const WindowSumJob& job, const WindowSumThresholds&, Plan& plan) {
  return for_each_part(job.sum, [&](const WindowSum& part) { return add_window_sum(part, kInVectors, plan); });
}

}  // namespace

Obstacle WindowSumJob::obstacle(const WindowSumThresholds& tuned) const {
  int64_t dst_reach = 0, src_reach = 0;
  for (const Spread& spread : sum.spreads) {
    dst_reach += (spread.size - 1) * spread.dst;
    src_reach += spread.src_reach();
    if (spread.dilation > Spread::kLargestDilation) return Reason::kLayout;
  }
  const int64_t plane_terms = sum.product([](const Spread& spread) { return spread.src_size * spread.taps; });
  const bool fits = std::max({dst_reach, src_reach, 2 * sum.plane_size(), plane_terms}) < kLaunchLimit;
  if (!fits || widest_adder(Family::kWindowSum, sum.element, 0, rank_of(sum)) == nullptr) return Reason::kLayout;
  const double hidden_terms = static_cast<double>(plane_terms) * sum.linear.count() / tuned.terms_per_serial_term;
  const int64_t serial_terms = sum.product([](const Spread& spread) { return spread.most_terms(); });
  return serial_terms > tuned.most_serial_terms + hidden_terms ? Reason::kNotFaster : Obstacle();
}

bool WindowSumJob::reads_well(const WindowSumThresholds& tuned) const {
  const int64_t terms = sum.linear.count() * sum.product([](const Spread& one) { return one.src_size * one.taps; });
  return terms * sum.element.width < tuned.least_copied_bytes || sum.src_step() <= tuned.longest_read_step_bytes ||
         sum.vector_axis(kSrc);
}

std::span<const Choice<WindowSumJob>> WindowSumJob::choices() {
  static constexpr Choice<WindowSumJob> kChoices[] = {{"elements", add_in_parts<false>},
                                                      {"vectors", add_in_parts<true>}};
  return kChoices;
}

void WindowSumJob::add_best(const Thresholds& tuned, Plan& plan) const {
  const double rounds = sum.product([](const Spread& spread) { return spread.most_terms(); }) / tuned.quick_terms;
  const bool is_large =
      sum.linear.count() * sum.plane_size() >= tuned.least_vectorized_elements * std::max(rounds, 1.0) &&
      (sum.is_innermost(0) || sum.plane_size() * sum.element.width >= tuned.least_vectorized_plane_bytes);
  for_each_part(sum, [&](const WindowSum& part) {
    return (is_large && add_window_sum(part, true, plan)) || add_window_sum(part, false, plan);
  });
}

void WindowSumJob::describe(std::ostream& text) const {
  text << " of " << sum.element.width << "-byte elements, from";
  for (const Spread& spread : sum.spreads) {
    if (spread.kind != SpreadKind::kNone) text << ' ' << spread.src_size * spread.taps << " to " << spread.size << ',';
  }
  text << " over " << sum.linear;
}

}  // namespace gemscopy::plan
