#include "plan/ordered_sum/job.h"

#include "plan/common/row_parts.h"
#include "plan/fill/job.h"

namespace gemscopy::plan {
namespace {

using enum Indexed::Side;
constexpr int kSegment = 2;  // the walk's third side
constexpr int64_t kEntryBytes = 8, kCounterBytes = 4 * kLists;
constexpr int64_t kLeastLongest = 8;  // so that the lists take under 12 bytes for each index

// Some of the table's columns, in vectors.
struct Columns {
  Lockstep all;
  int64_t segments;  // at most
};

bool fits_one_launch(const Columns& columns) {
  return columns.all.fits_one_launch() && columns.all.count() * columns.segments <= kLaunchLimit / 2;
}

Columns split(Columns& columns) { return {columns.all.halve(), columns.segments}; }

// See Note [Segments].
struct Lists {
  std::array<int32_t, kLists> longest, starts{};
  int64_t entries;

  Lists(const OrderedSum& sum, const Columns& columns, const OrderedSumThresholds& tuned) : entries(columns.segments) {
    const int64_t count = sum.positions.count();
    const double share = static_cast<double>(count) * columns.all.count() / tuned.busy_threads;
    const double wanted[] = {std::max(tuned.short_segment, share), tuned.medium_segment, tuned.long_segment};
    for (int k = 0; k + 1 < kLists; ++k) {
      longest[k] = std::clamp<double>(wanted[k], k == 0 ? kLeastLongest : longest[k - 1], kLaunchLimit);
      // With fewer terms than it has lanes, this order is kTermsFirst.
      if (k == 0 && sum.order == Order::kByLanes) longest[0] = std::min(longest[0], 31);
      starts[k + 1] = entries;
      entries += std::min(count / (longest[k] + 1), columns.segments);
    }
    longest.back() = kLaunchLimit;
  }

  int64_t most_long_segments() const { return std::min<int64_t>(starts[2] - starts[1], entries - starts[1]); }
};

// The widest team reads whole cache lines, and the narrowest at most a sector.
std::array<int32_t, kLists> team_bits(const OrderedSum& sum, const Variant& variant, int64_t columns) {
  const int widest = std::min<int>(std::bit_width<uint64_t>(columns - 1), 5);
  const int narrowest = std::min(variant.vec > 1 ? 1 : 2, widest);
  if (sum.order != Order::kByLanes) return {0, widest, std::min(narrowest + 2, widest), narrowest};
  const int of_32_teams = std::countr_zero<unsigned>(variant.threads / 32);
  return {0, of_32_teams, of_32_teams, of_32_teams};
}

bool add_sums(const OrderedSum& sum, int vector_bytes, const OrderedSumThresholds& tuned, Plan& plan) {
  const Variant& of_short = *widest_adder(Family::kOrderedSum, sum.element, vector_bytes, 0);
  const Variant& of_long = *widest_adder(Family::kOrderedSumLong, sum.element, vector_bytes, 0);
  const Variant& listing = variants_of(Family::kSegments, kEntryBytes, kEntryBytes)[0];
  const int64_t count = sum.positions.count();
  Columns whole{sum.columns, std::min(count, sum.positions.rows)};
  whole.all[0].size /= of_short.vec;
  for (int64_t& stride : whole.all[0].strides) stride *= of_short.vec;
  whole.all.merge();

  const Sort sort(sum.positions, tuned);
  const Lists lists(sum, whole, tuned);
  const uint64_t counters = plan.add_temporary(kCounterBytes + sort.scratch_bytes() + lists.entries * kEntryBytes);
  const uint64_t entries = counters + kCounterBytes + sort.scratch_bytes();
  const arg::Terms terms(sum, sort.add_to(plan, counters + kCounterBytes, counters));
  plan.add(listing, ceil_div(count, listing.block),
           SegmentsArguments{.terms = terms,
                             .counters = counters,
                             .lists = entries,
                             .list_starts = lists.starts,
                             .longest = lists.longest,
                             .count = count,
                             .skipped_row = sum.positions.rows});
  if (sum.new_bytes != 0) {
    const int64_t size[] = {sum.new_bytes}, stride[] = {1};
    const View table{sum.columns.addresses[kDst], 1, size, stride};
    plan.add(FillJob{normalize(table, table, {}), {}});
  }
  return for_each_part(whole, [&](const Columns& part) {
    Lockstep views = part.all;
    const auto bits = team_bits(sum, of_long, views.count());
    if (const int64_t tasks = lists.most_long_segments() * ceil_div(views.count(), 1 << bits.back())) {
      plan.add(of_long, std::clamp<int64_t>(tuned.long_programs, 1, tasks),
               OrderedSumLongArguments{.dst = views.addresses[kDst],
                                       .src = views.addresses[kSrc],
                                       .terms = terms,
                                       .counters = counters,
                                       .lists = entries,
                                       .list_starts = lists.starts,
                                       .team_bits = bits,
                                       .columns = views.count(),
                                       .dims = {views.axes(), of_long.sides}});
    }
    const Variant* of_parts = adder_of_parts(Family::kOrderedSum, sum.element);
    const bool is_parted = of_parts != nullptr && of_short.vec == 1 &&
                           views[0].size * sum.element.width >= tuned.shortest_parted_row_bytes &&
                           views.count() * count >= tuned.least_parted_terms;
    const Variant& variant = is_parted ? *of_parts : of_short;
    const auto parts = is_parted ? cut_into_parts(views, variant) : std::array<int32_t, 4>{};
    Lockstep::Axis segments{part.segments, {}};
    segments.strides[kSegment] = 1;
    views.insert(std::ranges::count_if(views.axes(), [&](const auto& one) { return one.strides[kDst] < sum.dst_step; }),
                 segments);
    views.merge();
    plan.add(variant, ceil_div(views.count(), variant.threads),
             OrderedSumArguments{.dst = views.addresses[kDst],
                                 .src = views.addresses[kSrc],
                                 .terms = terms,
                                 .counter = counters,
                                 .entries = entries,
                                 .count = views.count(),
                                 .parts = parts,
                                 .dims = {views.axes(), variant.sides}});
    return true;
  });
}

bool add_by_element(const OrderedSumJob& job, const OrderedSumThresholds& tuned, Plan& plan) {
  return add_sums(job.sum, 0, tuned, plan);
}

bool add_by_vector(const OrderedSumJob& job, const OrderedSumThresholds& tuned, Plan& plan) {
  const OrderedSum& sum = job.sum;
  const auto& [size, strides] = sum.columns[0];
  const int width = sum.element.width;
  const int alignment = widest_word(size * width | sum.columns.row_alignment(kDst) | sum.columns.row_alignment(kSrc) |
                                    sum.dst_step | sum.src_step);
  const bool has_vectors = strides[kDst] == width && strides[kSrc] == width && sum.order != Order::kByLanes &&
                           widest_adder(Family::kOrderedSum, sum.element, alignment, 0)->vec > 1;
  return has_vectors && add_sums(sum, alignment, tuned, plan);
}

}  // namespace

Obstacle OrderedSumJob::obstacle(const OrderedSumThresholds& tuned) const {
  const Variant* variant = widest_adder(Family::kOrderedSumLong, sum.element, 0, sum.columns.rank());
  if (variant == nullptr || !Sort::is_possible(sum.positions)) return Reason::kLayout;
  const int64_t row = sum.columns.count();
  const bool is_slow = row >= tuned.long_integer_row && row * sum.positions.count() >= tuned.least_integer_terms;
  return is_slow && !sum.element.is_float() ? Reason::kNotFaster : Obstacle();
}

std::span<const Choice<OrderedSumJob>> OrderedSumJob::choices() {
  static constexpr Choice<OrderedSumJob> kChoices[] = {{"elements", add_by_element}, {"vectors", add_by_vector}};
  return kChoices;
}

void OrderedSumJob::add_best(const Thresholds& tuned, Plan& plan) const {
  if (!add_by_vector(*this, tuned, plan)) add_by_element(*this, tuned, plan);
}

void OrderedSumJob::describe(std::ostream& text) const {
  text << " in order " << static_cast<int>(sum.order) << ", of " << sum.positions.count() << " rows into "
       << sum.positions.rows << ": " << sum.columns;
}

}  // namespace gemscopy::plan
