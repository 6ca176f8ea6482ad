// Chooses a family. The thresholds come from timing every family on random layouts on an H100.
#include "plan/planner.h"

#include "plan/batch.h"
#include "plan/cut.h"
#include "plan/families.h"
#include "plan/reads.h"

namespace gemscopy::plan {
namespace {

constexpr int64_t kCachedBytes = 1 << 20;  // a smaller copy's scattered reads cost little
// Sizes in elements, from which kernels that are slower to start pay off.
constexpr int64_t kMediumCopy = 1 << 20, kRaggedTileCopy = 1 << 21, kLargeCopy = 1 << 23;

// When reading in the destination's order is slow. See reads.h.
constexpr double kSomeFetches = 1.6, kManyFetches = 3.2;
constexpr double kFewLines = 2, kSomeLines = 6, kManyLines = 16;

// Lengths in elements.
constexpr int64_t kFewChannels = 3, kFewPlanes = 6, kShortestPlane = 256, kShortestSide = 12;
constexpr int64_t kShortRun = 16, kFairRun = 24, kHalfTileRun = 48, kTileRun = 64, kLongRun = 96;
constexpr int64_t kLongUnalignedRun = 192;  // of 1- and 2-byte elements, which lose the most to partial sectors

constexpr int64_t kShortestBoxRead = 44;                      // in bytes: tiles beat a box whose reads are shorter
constexpr int64_t kLongestCell = 15, kLongestCellBytes = 63;  // longer rows are read well enough where they lie
constexpr int64_t kLongRowBytes = 128;                        // from here on, realigning pays for wide elements too

// The dimension along which the source is densest, broadcasts aside.
int source_inner(const Dims& dims) {
  int inner = 0;
  for (int i = 1; i < dims.rank(); ++i) {
    if (dims[i].src != 0 && dims[i].src < dims[inner].src) inner = i;
  }
  return inner;
}

// Whether a box repays its slow start even where it gains little. It does so early for bytes, which others move singly.
bool is_large(const Copy& copy) { return copy.weight() >= (copy.dst_width == 1 ? kMediumCopy : kLargeCopy); }

// Whether side a's runs would leave over a third of their vectors unused.
bool pads_vectors(const Copy& copy, const Sides& sides) {
  const int vec = kVectorBytes / copy.dst_width;
  return 3 * sides.a_run < 2 * ceil_div(sides.a_run, vec) * vec;
}

// The shorter the destination's runs, the worse its own order must read before tiles beat it.
bool tiles_beat_rows(const Copy& copy, const Sides& sides) {
  if (sides.longest_a() < kShortestSide || sides.b_run < kShortRun) return false;
  if (copy.weight() * copy.dst_width < kCachedBytes) {
    return sides.a_run >= kShortRun && fetches_per_sector(copy) >= kManyFetches;
  }
  if (sides.b_run >= kLongRun && sides.a_run > kFewChannels && is_large(copy)) return true;
  if (sides.b_run >= kFairRun && lines_read(copy, kWarp) >= kManyLines) return true;
  return fetches_per_sector(copy) >= kManyFetches;
}

// Short runs leave tiles part empty.
bool box_beats_tiles(const Copy& copy, const Sides& sides) {
  if (copy.weight() >= kMediumCopy && sides.longest_a() * copy.dst_width < kSectorBytes) return true;
  const bool splits_sectors = copy.dst_width <= 2 && dst_run_alignment(copy, sides) < kSectorBytes;
  const int64_t enough = splits_sectors ? kLongUnalignedRun : kHalfTileRun;
  return is_large(copy) && (sides.b_run < enough || pads_vectors(copy, sides));
}

// Whether one side interleaves a few long rows of the other, such as the channels of an image. They read well in order.
bool interleaves_channels(const Copy& copy) {
  const Dim& row = copy.dims[0];
  if (row.src <= kFewChannels * copy.src_width && row.size * row.src >= kLongRowBytes) return true;
  return row.size <= kFewPlanes && copy.dims.rank() > 1 && copy.dims[1].src == copy.src_width &&
         copy.dims[1].size >= kShortestPlane;
}

bool box_beats_rows(const Copy& copy) {
  if (interleaves_channels(copy)) return false;
  if (!is_large(copy)) return fetches_per_sector(copy) >= kManyFetches;
  // Reading bytes one by one cannot keep up with the memory, so little scatter is needed.
  const double enough_lines = copy.dst_width == 1 && copy.weight() >= kLargeCopy ? kFewLines : kSomeLines;
  return fetches_per_sector(copy) >= kSomeFetches || lines_read(copy, kWarp) >= enough_lines;
}

// A broadcast source is read from the cache, which leaves realigning no wait to hide behind.
bool realigning_pays(const Copy& copy) {
  if (std::ranges::find(copy.dims, 0, &Dim::src) != copy.dims.end()) return false;
  return copy.dst_width < 4 || copy.dims[0].size * copy.dst_width >= kLongRowBytes;
}

bool launch_transpose(const Copy& copy, Sink& sink) {
  const int inner = source_inner(copy.dims);
  if (inner == 0) return false;
  const Sides sides = sides_of(copy.dims, inner);
  // Aligned tiles are the fastest even when part empty, unless side a is a single vector.
  const bool is_thin = sides.longest_a() * copy.dst_width <= kVectorBytes;
  if (sides.b_run >= kShortRun && !is_thin && launch_tile(copy, sides, sink)) return true;
  if (!tiles_beat_rows(copy, sides)) return false;
  const bool has_full_runs = sides.b_run >= kTileRun;
  if (box_beats_tiles(copy, sides) && launch_box(copy, sink, has_full_runs ? kShortestBoxRead : 0)) return true;
  const bool fills_vectors = copy.weight() >= kRaggedTileCopy && has_full_runs && !pads_vectors(copy, sides);
  return (fills_vectors && launch_tile_ragged(copy, sides, sink)) || launch_staged(copy, sides, sink);
}

// Short rows that are contiguous on both sides may be the elements of a transpose.
bool launch_transpose_of_rows(const Copy& copy, Sink& sink) {
  const int64_t cell = copy.dims[0].size;
  if (!copy.has_contiguous_rows() || cell > kLongestCell || cell * copy.dst_width > kLongestCellBytes) return false;
  const Dims outer = copy.dims.from(1);
  const int inner = source_inner(outer);
  if (inner == 0) return false;
  const Sides sides = sides_of(outer, inner);
  return std::min(sides.a_run, sides.b_run) >= kTileRun && launch_staged_cells(copy, sides, sink);
}

void plan_piece(const Copy& copy, Sink& sink) {
  if (launch_vector_rows(copy, sink)) return;
  if (copy.weight() >= kSmallCopy && launch_transpose(copy, sink)) return;
  if (copy.weight() >= kMediumCopy) {
    if (launch_transpose_of_rows(copy, sink)) return;
    if (box_beats_rows(copy) && launch_box(copy, sink)) return;
    if (realigning_pays(copy) && (launch_joined(copy, sink) || launch_ragged(copy, sink))) return;
    if (launch_gather(copy, sink)) return;
  }
  if (launch_element_rows(copy, sink)) return;
  Table deep(copy.is_raw(), sink);
  deep.add(copy);
  deep.flush();
}

}  // namespace

void plan_copy(const Copy& copy, Sink& sink) {
  for_each_piece(copy, [&](const Copy& piece) { plan_piece(piece, sink); });
}

}  // namespace gemscopy::plan
