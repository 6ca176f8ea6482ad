#include "plan/common/sort.h"

namespace gemscopy::plan {
namespace {

constexpr int64_t kPairBytes = 8, kFewestCounted = 64;

const Variant& only_variant(Family family) { return variants_of(family, kPairBytes, kPairBytes)[0]; }

}  // namespace

bool Sort::is_possible(const Positions& positions) {
  const Lockstep& views = positions.keys.views;
  return positions.rows < kLaunchLimit && views.fits_one_launch() &&
         views.rank() <= only_variant(Family::kSortFew).rank;
}

Sort::Sort(const Positions& positions, const SortThresholds& tuned)
    : positions_(positions), count_(positions.count()), is_scanned_(count_ > tuned.most_unscanned_indices) {
  if (count_ < kFewestCounted || count_ <= tuned.most_compared_indices) return;
  const int row_bits = std::max<int>(std::bit_width<uint64_t>(positions.rows - !positions.padding), 2);
  // Few indices take few digits, so that the counts need no more than 4 bytes for each.
  passes_ = ceil_div(row_bits, std::min<int>(std::bit_width<uint64_t>(count_) - 4, kDigitBits));
  digit_bits_ = std::max<int>(ceil_div(row_bits, passes_), 2);
}

int64_t Sort::counts_bytes() const {
  return passes_ == 0 ? 0 : (ceil_div(count_, only_variant(Family::kSortMove).block) + 1) * 4 << digit_bits_;
}

int64_t Sort::scratch_bytes() const { return counts_bytes() + count_ * kPairBytes * (passes_ == 0 ? 1 : 2); }

uint64_t Sort::add_to(Plan& plan, uint64_t scratch, uint64_t counters) const {
  const Variant &few = only_variant(Family::kSortFew), &counting = only_variant(Family::kSortCount),
                &scanning = only_variant(Family::kSortScan), &moving = only_variant(Family::kSortMove);
  const std::array<int64_t, 2> padding{positions_.padding.value_or(0), positions_.padding ? positions_.rows : -1};
  const Indexed& keys = positions_.keys;
  uint64_t pairs = scratch + counts_bytes(), spare = pairs + count_ * kPairBytes;
  if (passes_ == 0) {
    plan.add(few, ceil_div(count_, few.block),
             SortFewArguments{.pairs = pairs,
                              .counters = counters,
                              .keys = keys,
                              .padding = padding,
                              .count = count_,
                              .dims = {keys.views.axes(), few.sides}});
  }
  const int64_t blocks = ceil_div(count_, moving.block), digits = 1 << digit_bits_;
  for (int shift = 0; shift < passes_ * digit_bits_; shift += digit_bits_, std::swap(pairs, spare)) {
    plan.add(counting, blocks,
             SortCountArguments{.pairs = pairs,
                                .counts = scratch,
                                .counters = counters,
                                .keys = keys,
                                .padding = padding,
                                .count = count_,
                                .shift = shift,
                                .digits = digits,
                                .dims = {keys.views.axes(), counting.sides}});
    if (is_scanned_) {
      plan.add(scanning, ceil_div(digits, scanning.block),
               SortScanArguments{.counts = scratch, .blocks = blocks, .digits = digits});
    }
    plan.add(moving, blocks,
             SortMoveArguments{.dst = spare,
                               .src = pairs,
                               .counts = scratch,
                               .count = count_,
                               .shift = shift,
                               .digits = digits,
                               .is_scanned = is_scanned_});
  }
  return pairs;
}

}  // namespace gemscopy::plan
