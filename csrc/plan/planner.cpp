#include "plan/planner.h"

#include "plan/batch.h"
#include "plan/cut.h"
#include "plan/families.h"

namespace gemscopy::plan {
namespace {

constexpr int64_t kShortestTileRun = 8;    // a shorter side leaves most of each access to a tile unused
constexpr int64_t kShortestNarrowRun = 4;  // raw copies also have tiles that are narrow along the source
constexpr int64_t kMostStreams = 40;
constexpr int64_t kLongestCell = 15, kLongestCellBytes = 47;  // longer rows are read well enough where they lie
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
bool stays_local(const Copy& copy, int src_inner) { return count_of_first(copy.dims, src_inner + 1) <= 2048; }

// Whether the destination merely interleaves a few streams, such as channels, that can be read side by side.
bool interleaves_streams(const Copy& copy, int src_inner) {
  return count_of_first(copy.dims, src_inner) <= kMostStreams;
}

bool launch_transpose(const Copy& copy, Sink& sink) {
  const int inner = source_inner(copy.dims);
  if (inner == 0) return false;
  const Sides sides = sides_of(copy.dims, inner);
  if (sides.a_run < (copy.is_raw() ? kShortestNarrowRun : kShortestTileRun) || sides.b_run < kShortestTileRun)
    return false;
  if (launch_tile(copy, sides, sink)) return true;
  if (sides.b_run <= kMostStreams && interleaves_streams(copy, inner)) return false;
  if (std::min(sides.a_run, sides.b_run) < 4 * kShortestTileRun && stays_local(copy, inner)) return false;
  return launch_tile_ragged(copy, sides, sink) || launch_staged(copy, sides, sink);
}

// A broadcast source is read from the cache, which leaves realigning no wait to hide behind.
bool realigning_pays(const Copy& copy) {
  if (copy.dims.rank() > 1 && copy.dims[1].src == 0) return false;
  return copy.dst_width < 4 || copy.dims[0].size * copy.dst_width >= kLongRowBytes;
}

// Short rows that are contiguous on both sides may be the elements of a transpose.
bool launch_transpose_of_rows(const Copy& copy, Sink& sink) {
  const int64_t cell = copy.dims[0].size;
  if (!copy.has_contiguous_rows() || cell > kLongestCell || cell * copy.dst_width > kLongestCellBytes) return false;
  const Dims outer = copy.dims.from(1);
  const int inner = source_inner(outer);
  return inner != 0 && !stays_local(copy, inner + 1) && launch_staged_cells(copy, sides_of(outer, inner), sink);
}

void plan_piece(const Copy& copy, Sink& sink) {
  if (launch_vector_rows(copy, sink)) return;
  if (copy.dims.count() >= kSmallCopy) {
    if (launch_transpose(copy, sink) || launch_transpose_of_rows(copy, sink)) return;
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
