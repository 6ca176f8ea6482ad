// One function for each way to run a copy that fits one launch. Each launches and returns true, or returns
// false if no compiled variant can do the copy. planner.cpp decides which are worth trying.
#pragma once

#include "plan/arguments.h"

namespace gemscopy::plan {

bool launch_vector_rows(const Copy& copy, Sink& sink);
bool launch_element_rows(const Copy& copy, Sink& sink);
bool launch_joined(const Copy& copy, Sink& sink);
bool launch_ragged(const Copy& copy, Sink& sink);
bool launch_gather(const Copy& copy, Sink& sink);

// A transpose's dimensions, dealt to two sides that are each indexed flat.
struct Sides {
  Dims a, b;              // a starts along the source, b along the destination
  Dims rest;              // what continues neither side's run
  int64_t a_run, b_run;   // how many elements each side's run has
};

// The source must be densest along `src_inner`, which is not 0.
Sides sides_of(const Copy& copy, int src_inner);
bool launch_tile(const Copy& copy, const Sides& sides, Sink& sink);
bool launch_tile_ragged(const Copy& copy, const Sides& sides, Sink& sink);
bool launch_staged(const Copy& copy, const Sides& sides, Sink& sink);

// How many 16-byte chunks the sectors under a row of the destination may hold.
int64_t chunks_per_row(const Copy& copy);

}  // namespace gemscopy::plan
