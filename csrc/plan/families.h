// One function for each way to run a copy that fits one launch. Each launches and returns true, or returns
// false if no compiled variant can do the copy. planner.cpp decides which are worth trying.
#pragma once

#include "plan/arguments.h"

namespace gemscopy::plan {

// Below this many elements, a copy takes as long as one thread does, so the simplest kernel wins.
inline constexpr int64_t kSmallCopy = 1 << 15;

bool launch_vector_rows(const Copy& copy, Sink& sink);
bool launch_element_rows(const Copy& copy, Sink& sink);
bool launch_joined(const Copy& copy, Sink& sink);
bool launch_ragged(const Copy& copy, Sink& sink);
bool launch_gather(const Copy& copy, Sink& sink);
// Declines if a box's contiguous reads would have fewer bytes than `shortest_read`.
bool launch_box(const Copy& copy, Sink& sink, int64_t shortest_read = 0);

// A transpose's dimensions, dealt to two sides that are each indexed flat.
struct Sides {
  Dims a, b;             // a starts along the source, b along the destination
  Dims rest;             // what continues neither side's run
  int64_t a_run, b_run;  // how many elements each side's run has

  // How long side a would be if it took all the rest.
  int64_t longest_a() const { return a_run * rest.count(); }
};

// The source must be densest along `src_inner`, which is not 0.
Sides sides_of(const Dims& dims, int src_inner);
// The alignment, up to a sector, of the start of every run along side b.
int dst_run_alignment(const Copy& copy, const Sides& sides);
bool launch_tile(const Copy& copy, const Sides& sides, Sink& sink);
bool launch_tile_ragged(const Copy& copy, const Sides& sides, Sink& sink);
bool launch_staged(const Copy& copy, const Sides& sides, Sink& sink);
// The sides are those of the dimensions outside the innermost one, which is the cell.
bool launch_staged_cells(const Copy& copy, Sides sides, Sink& sink);

// Ends the arguments of a kernel that writes rows in chunks, ragged or fill_ragged, and launches it.
void launch_row_chunks(const Copy& copy, const Variant& variant, Arguments& arguments, Sink& sink);

}  // namespace gemscopy::plan
