#include "plan/compact/job.h"

namespace gemscopy::plan {
namespace {

using enum Compact::Side;
constexpr int64_t kMostRowWords = 1 << 16, kMostPieces = 1 << 16;  // so that a block's words are counted in an int

const Variant& counter() { return variants_of(Family::kCountMask, 1, 1)[0]; }
const Variant& lister() { return variants_of(Family::kCoordinates, 8, 8)[0]; }
std::span<const Variant> movers(int width) { return variants_of(Family::kCompact, width, width); }

uint64_t starts_of(const CompactJob& job, const MaskCounts& counts) { return job.scratch + 8 * counts.groups; }

// The most words that one block can have.
int64_t most_words(const CompactJob& job, int64_t row_words) {
  return std::min({job.places, job.mask.count, int64_t{counter().block}}) * row_words;
}

int64_t pieces_for(const CompactJob& job, int64_t row_words, int64_t outer, const CompactThresholds& tuned) {
  const int64_t blocks = MaskCounts(job.mask).blocks;
  const double words = static_cast<double>(std::min(job.places, job.mask.count)) * row_words / blocks;
  double pieces = std::max(words / tuned.piece_words, tuned.fewest_programs / (blocks * outer));
  if (job.host_totals) pieces = std::min(pieces, tuned.most_uncounted_programs / (blocks * outer));
  pieces =
      std::min(pieces, most_words(job, row_words) / std::max<double>(tuned.shortest_piece_words, counter().threads));
  return std::clamp<double>(pieces, 1, std::min(kMostPieces, kLaunchLimit / (blocks * outer)));
}

void add_count(const CompactJob& job, Plan& plan) {
  const MaskCounts counts(job.mask);
  plan.add(counter(), counts.groups,
           CountMaskArguments{.totals = job.scratch,
                              .host_totals = *job.host_totals,
                              .starts = starts_of(job, counts),
                              .mask = job.mask,
                              .blocks = counts.blocks,
                              .group_blocks = counts.group_blocks});
}

void add_coordinates(const CompactJob& job, int64_t pieces, Plan& plan) {
  const MaskCounts counts(job.mask);
  const auto& [address, place_step, dim_step, sizes] = *job.coordinates;
  Lockstep dims;
  for (auto size = sizes.rbegin(); size != sizes.rend(); ++size) dims.push_back({*size, {1}});
  plan.add(lister(), counts.blocks * pieces,
           CoordinatesArguments{.dst = address + (sizes.size() - 1) * dim_step,
                                .totals = job.scratch,
                                .starts = starts_of(job, counts),
                                .mask = job.mask,
                                .places = job.places,
                                .place_step = place_step,
                                .dim_step = -dim_step,
                                .group_blocks = counts.group_blocks,
                                .pieces = pieces,
                                .dims = std::as_const(dims).axes()});
}

// The variant of rank 1 has offsets of 32 bits within a block.
const Variant& mover_for(const CompactJob& job, const Compact& rows) {
  const int64_t span = std::min<int64_t>(job.mask.count + kVectorBytes, counter().block);
  const int64_t step = std::max(rows.positions[0].strides[kTable], rows.place_step);
  const int64_t row_step = std::max(rows.row.strides[kTable], rows.row.strides[kPacked]);
  const bool is_near = step < kLaunchLimit / span && row_step < kLaunchLimit / rows.row.size;
  return *shallowest(movers(rows.width), false, std::max(rows.positions.rank(), is_near ? 1 : 2));
}

void add_rows(const CompactJob& job, const Compact& rows, int64_t pieces, const CompactThresholds& tuned, Plan& plan) {
  const MaskCounts counts(job.mask);
  const bool splits_sectors =
      rows.row.strides[kTable] > rows.width || rows.row.size * rows.width <= tuned.longest_prefetched_row_bytes;
  plan.add(mover_for(job, rows), rows.outer.size * counts.blocks * pieces,
           CompactArguments{.table = rows.slice.addresses[kTable],
                            .packed = rows.slice.addresses[kPacked],
                            .totals = job.scratch,
                            .starts = starts_of(job, counts),
                            .mask = job.mask,
                            .places = job.places,
                            .place_step = rows.place_step,
                            .word_steps = std::array{rows.row.strides[kTable], rows.row.strides[kPacked]},
                            .outer_steps = std::array{rows.outer.strides[kTable], rows.outer.strides[kPacked]},
                            .is_select = rows.is_select,
                            .prefetches = !rows.is_select && splits_sectors,
                            .group_blocks = counts.group_blocks,
                            .blocks = counts.blocks,
                            .pieces = pieces,
                            .row_words = rows.row.size,
                            .dims = rows.positions.axes()});
}

// A very long row is cut into slabs, which take the place of the outer axis, and what is left.
void for_each_slab(const Compact& rows, const auto& visit) {
  if (rows.row.size <= kMostRowWords) return visit(rows);
  Compact slabs = rows, rest = rows;
  slabs.row.size = kMostRowWords;
  slabs.outer.size = rows.row.size / kMostRowWords;
  rest.row.size %= kMostRowWords;
  for (const Compact::Side side : {kTable, kPacked}) {
    slabs.outer.strides[side] = kMostRowWords * rows.row.strides[side];
    rest.slice.addresses[side] += slabs.outer.size * slabs.outer.strides[side];
  }
  visit(slabs);
  if (rest.row.size != 0) visit(rest);
}

template <bool kInPieces>
bool add_all(const CompactJob& job, const CompactThresholds& tuned, Plan& plan) {
  const auto pieces = [&](int64_t words, int64_t outer) {
    return kInPieces ? pieces_for(job, words, outer, tuned) : 1;
  };
  if (job.host_totals) add_count(job, plan);
  if (job.coordinates != nullptr) add_coordinates(job, pieces(job.coordinates->sizes.size(), 1), plan);
  if (job.rows != nullptr) {
    Compact whole = *job.rows;
    // Without a count there is no list to turn to, and a program would move only a few words of each outer step.
    if (job.host_totals && whole.row.size == 1 && job.mask.count < tuned.fewest_block_words)
      std::swap(whole.row, whole.outer);
    for_each_slab(
        whole, [&](const Compact& rows) { add_rows(job, rows, pieces(rows.row.size, rows.outer.size), tuned, plan); });
  }
  return true;
}

}  // namespace

MaskCounts::MaskCounts(const DenseMask& mask)
    : blocks(ceil_div(mask.address % kVectorBytes + mask.count * mask.width, counter().block)) {
  const int64_t warps = counter().threads / 32;
  group_blocks = ceil_div(blocks, warps * counter().threads) * warps;
  groups = ceil_div(blocks, group_blocks);
}

int CompactJob::most_table_axes() { return movers(1).back().rank; }
int CompactJob::most_coordinates() { return lister().rank; }

bool CompactJob::can_move_rows() const {
  return rows->positions.rank() <= most_table_axes() && (rows->row.size <= kMostRowWords || rows->outer.size == 1) &&
         rows->outer.size < kLaunchLimit / MaskCounts(mask).blocks;
}

bool CompactJob::moving_rows_pays(const CompactThresholds& tuned) const {
  const int64_t words = std::min(rows->row.size, kMostRowWords), outer = rows->outer.size;
  const int64_t blocks = MaskCounts(mask).blocks;
  if (rows->row.size * rows->width >= tuned.shortest_realigned_row_bytes && rows->width < 8) return false;
  if (outer > 1 && outer * blocks > tuned.most_idle_programs && places * words < tuned.fewest_block_words * blocks)
    return false;
  return most_words(*this, words) <= tuned.longest_piece_words * pieces_for(*this, words, outer, tuned);
}

std::span<const Choice<CompactJob>> CompactJob::choices() {
  static constexpr Choice<CompactJob> kChoices[] = {{"pieces", add_all<true>}, {"blocks", add_all<false>}};
  return kChoices;
}

void CompactJob::add_best(const Thresholds& tuned, Plan& plan) const { add_all<true>(*this, tuned, plan); }

void CompactJob::describe(std::ostream& text) const {
  text << " by a mask of " << mask.count << " " << mask.width << "-byte elements";
  if (rows != nullptr || coordinates != nullptr) text << ", with " << places << " places";
  if (rows != nullptr) text << ", at " << rows->positions << ", of " << rows->slice;
}

}  // namespace gemscopy::plan
