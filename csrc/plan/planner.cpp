#include "plan/planner.h"

#include "plan/batch.h"
#include "plan/cut.h"
#include "plan/families.h"

namespace gemscopy::plan {
namespace {

constexpr int64_t kMediumCopy = 1 << 20;    // below this many elements, only tiles beat the simplest kernel
constexpr int64_t kLargeCopy = 1 << 22;     // from here on, a box makes up for its slow start
constexpr int64_t kProgramElements = 2048;  // about what one program of rows or gather copies
constexpr int64_t kMostStreams = 40;
constexpr int64_t kShortestTileRun = 8;    // a shorter side leaves most of each access to a tile unused
constexpr int64_t kShortestFullSide = 24;  // of a tile, which has at least 32 elements a side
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

int64_t count_of_first(Dims dims, int rank) {
  dims.truncate(rank);
  return dims.count();
}

// Whether elements move only within blocks so small that one program reads each whole, through its cache.
bool stays_local(const Copy& copy, int src_inner) {
  return count_of_first(copy.dims, src_inner + 1) <= kProgramElements;
}

// Whether a program that reads in the destination's order takes only a scrap of each contiguous run of the source,
// and leaves the rest of its sector to programs that run much later.
bool reads_scraps(const Copy& copy) {
  if (std::ranges::find(copy.dims, 0, &Dim::src) != copy.dims.end()) return false;  // a broadcast reads little
  const Dim& row = copy.dims[0];
  // Long rows that interleave closely, such as the channels of an image, are read by programs that run together.
  if (row.src < 4 * copy.src_width && row.size * row.src >= kLongRowBytes) return false;
  const int64_t enough = copy.src_width == 1 ? 2 * kSectorBytes : kSectorBytes;
  for (int64_t run = copy.src_width; run < enough;) {
    const Dim* next = std::ranges::find(copy.dims, run, &Dim::src);
    if (next == copy.dims.end() || next->size == 1) return false;
    const int64_t reached = kProgramElements / count_of_first(copy.dims, static_cast<int>(next - copy.dims.begin()));
    if (reached < next->size) return run * reached < enough;
    run *= next->size;
  }
  return false;
}

// Whether a box beats both tiles, which short runs leave part empty, and reading in the destination's order.
bool box_pays(const Copy& copy, const Sides& sides, int64_t streams) {
  const int width = copy.dst_width, vec = kVectorBytes / width;
  if (width == 8 || streams <= (width == 1 ? 8 : 16) || (width > 1 && sides.a_run < 4)) return false;
  const bool is_mostly_padding = 8 * sides.a_run < 5 * ceil_div(sides.a_run, vec) * vec;
  if (sides.a_run < kShortestTileRun || is_mostly_padding) return true;
  if (sides.b_run < kShortestFullSide && streams > kMostStreams) return true;
  const bool is_half_empty = sides.b_run < (width <= 2 ? 256 : 64) || sides.longest_a() < kShortestFullSide;
  return is_half_empty && (width == 1 || copy.weight() >= kLargeCopy);
}

bool launch_transpose(const Copy& copy, Sink& sink) {
  const int inner = source_inner(copy.dims);
  if (inner == 0) return false;
  const Sides sides = sides_of(copy.dims, inner);
  const int64_t shorter_run = std::min(sides.a_run, sides.b_run);
  // The destination interleaves this many streams of the source, such as channels. A few can be read side by side.
  const int64_t streams = count_of_first(copy.dims, inner);
  const bool is_thin = sides.longest_a() <= std::max(8, kVectorBytes / copy.dst_width);
  const bool tries_box = copy.weight() >= kMediumCopy && box_pays(copy, sides, streams);
  // Aligned tiles are the fastest, unless side a is too thin to fill more than a quarter of them.
  if (tries_box && is_thin && launch_box(copy, sink)) return true;
  if (shorter_run >= kShortestTileRun && launch_tile(copy, sides, sink)) return true;
  const bool fills_tiles = copy.dst_width > 1 || sides.longest_b() >= kShortestFullSide;  // tiles of bytes are wide
  if (copy.weight() < kMediumCopy) {  // the cache serves more streams, since the copy is in it
    return shorter_run >= 2 * kShortestTileRun && streams > 64 && fills_tiles && launch_staged(copy, sides, sink);
  }
  const bool tiles_pay = shorter_run >= kShortestTileRun && streams > kMostStreams && fills_tiles &&
                         (shorter_run >= 4 * kShortestTileRun || !stays_local(copy, inner));
  // Long destination runs can leave a box room for only short reads, and then even part-empty tiles beat it.
  const int64_t shortest_read = tiles_pay && shorter_run >= 64 ? 80 : 0;
  if (tries_box && !is_thin && launch_box(copy, sink, shortest_read)) return true;
  return tiles_pay && (launch_tile_ragged(copy, sides, sink) || launch_staged(copy, sides, sink));
}

// A broadcast source is read from the cache, which leaves realigning no wait to hide behind.
bool realigning_pays(const Copy& copy) {
  if (copy.dims.rank() > 1 && copy.dims[1].src == 0) return false;
  return copy.dst_width < 4 || copy.dims[0].size * copy.dst_width >= kLongRowBytes;
}

// Short rows that are contiguous on both sides may be the elements of a transpose.
bool launch_transpose_of_rows(const Copy& copy, Sink& sink) {
  const int64_t cell = copy.dims[0].size;
  if (!copy.has_contiguous_rows() || cell * copy.dst_width > kLongestCellBytes) return false;
  const Dims outer = copy.dims.from(1);
  const int inner = source_inner(outer);
  if (inner == 0 || stays_local(copy, inner + 1)) return false;
  const Sides sides = sides_of(outer, inner);
  const bool fills_tiles = cell <= kLongestCell && sides.longest_b() >= kShortestFullSide;
  const bool is_thin = sides.longest_a() * cell < 256;  // two tiles at most, and the last is part empty
  if (is_thin && launch_box(copy, sink)) return true;
  return (fills_tiles && launch_staged_cells(copy, sides, sink)) || (!is_thin && launch_box(copy, sink));
}

void plan_piece(const Copy& copy, Sink& sink) {
  if (launch_vector_rows(copy, sink)) return;
  if (copy.weight() >= kSmallCopy && launch_transpose(copy, sink)) return;
  if (copy.weight() >= kMediumCopy) {
    if (launch_transpose_of_rows(copy, sink)) return;
    if (realigning_pays(copy) && (launch_joined(copy, sink) || launch_ragged(copy, sink))) return;
    // The cache makes up for scraps of a quarter sector, until the copy outgrows it.
    if ((copy.src_width < 8 || copy.weight() >= kLargeCopy) && reads_scraps(copy) && launch_box(copy, sink)) return;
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
