#include "plan/planner.h"

#include "plan/batch.h"
#include "plan/cut.h"
#include "plan/families.h"

namespace gemscopy::plan {
int gemscopy_knobs[16];  // TUNING
namespace {

// A side with a shorter run than this leaves most of each access to a tile unused.
constexpr int64_t kShortestTileRun = 8;

// The dimension along which the source is densest, broadcasts aside.
int source_inner(const Copy& copy) {
  int inner = 0;
  for (int i = 1; i < copy.dims.rank(); ++i) {
    if (copy.dims[i].src != 0 && copy.dims[i].src < copy.dims[inner].src) inner = i;
  }
  return inner;
}

bool launch_transpose(const Copy& copy, Sink& sink) {
  const int inner = source_inner(copy);
  if (inner == 0) return false;
  const Sides sides = sides_of(copy, inner);
  if (knob(0, -1) < 0)  // TUNING
  if (std::min(sides.a_run, sides.b_run) < kShortestTileRun) return false;
  return launch_tile(copy, sides, sink) || launch_tile_ragged(copy, sides, sink) || launch_staged(copy, sides, sink);
}

void plan_piece(const Copy& copy, Sink& sink) {
  if (launch_vector_rows(copy, sink)) return;
  if (launch_transpose(copy, sink)) return;
  if (copy.dst_width < 4 || knob(0, -1) >= 0) {
    if (launch_joined(copy, sink) || launch_ragged(copy, sink) || launch_gather(copy, sink)) return;
  }
  if (launch_element_rows(copy, sink)) return;
  if (knob(0, -1) >= 0) return;  // TUNING
  Table deep(copy.is_raw(), sink);
  deep.add(copy);
  deep.flush();
}

}  // namespace

void plan_copy(const Copy& copy, Sink& sink) {
  for_each_piece(copy, [&](const Copy& piece) { plan_piece(piece, sink); });
}

}  // namespace gemscopy::plan
