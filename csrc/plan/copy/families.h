// The families of kernels that copy. Each function takes a copy that fits one launch, and adds that launch to the plan
// or says that no compiled variant can run it. job.cpp says which family is best.
#pragma once

#include <optional>

#include "plan/copy/thresholds.h"

namespace gemscopy::plan {

// rows.cpp
bool add_vector_rows(const Copy& copy, const CopyThresholds& tuned, Plan& plan);
bool add_element_rows(const Copy& copy, const CopyThresholds& tuned, Plan& plan);

// ragged.cpp
bool add_joined(const Copy& copy, const CopyThresholds& tuned, Plan& plan);
bool add_ragged(const Copy& copy, const CopyThresholds& tuned, Plan& plan);

// gather.cpp
bool add_gather(const Copy& copy, const CopyThresholds& tuned, Plan& plan);

// A transpose's dimensions, dealt to two sides that are each indexed flat.
struct Sides {
  Dims a, b;             // a starts along the source, b along the destination
  Dims rest;             // what continues neither side's run
  int64_t a_run, b_run;  // how many elements each side's run has

  // How long side a would be if it took all the rest.
  int64_t longest_a() const { return a_run * rest.count(); }
};

// tiling.cpp. These give nothing if the source is densest along the same dimension as the destination.
std::optional<Sides> sides_of(const Dims& dims);
// The sides of a transpose whose elements are the copy's rows.
std::optional<Sides> sides_of_cells(const Copy& copy);
// The alignment, up to a sector, of the start of every run along side b.
int dst_run_alignment(const Copy& copy, const Sides& sides);

// tile.cpp, tile_ragged.cpp and staged.cpp
bool add_tile(const Copy& copy, const Sides& sides, const CopyThresholds& tuned, Plan& plan);
bool add_tile_ragged(const Copy& copy, const Sides& sides, const CopyThresholds& tuned, Plan& plan);
bool add_staged(const Copy& copy, const Sides& sides, const CopyThresholds& tuned, Plan& plan);
bool add_staged_cells(const Copy& copy, const Sides& sides, const CopyThresholds& tuned, Plan& plan);

// How good a box turned out.
struct BoxFigures {
  int64_t bytes, dst_run_bytes, src_run_bytes;
  int turns;  // that a warp takes to scatter its words in shared memory
};

// box.cpp
std::optional<BoxFigures> add_box(const Copy& copy, const CopyThresholds& tuned, Plan& plan);

}  // namespace gemscopy::plan
