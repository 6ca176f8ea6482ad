// What each family of kernels can do. A function adds one launch to the plan, or returns false if no compiled variant
// can run the job, which must fit one launch. Thresholds only shape that launch: rules.cpp says which family is best.
#pragma once

#include <optional>

#include "layout/join.h"
#include "layout/masked.h"
#include "plan/plan.h"
#include "plan/thresholds.h"

namespace gemscopy::plan {

// rows.cpp
bool add_vector_rows(const Copy& copy, const Thresholds& tuned, Plan& plan);
bool add_element_rows(const Copy& copy, const Thresholds& tuned, Plan& plan);

// ragged.cpp
bool add_joined(const Copy& copy, const Thresholds& tuned, Plan& plan);
bool add_ragged(const Copy& copy, const Thresholds& tuned, Plan& plan);

// gather.cpp
bool add_gather(const Copy& copy, const Thresholds& tuned, Plan& plan);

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
bool add_tile(const Copy& copy, const Sides& sides, const Thresholds& tuned, Plan& plan);
bool add_tile_ragged(const Copy& copy, const Sides& sides, const Thresholds& tuned, Plan& plan);
bool add_staged(const Copy& copy, const Sides& sides, const Thresholds& tuned, Plan& plan);
bool add_staged_cells(const Copy& copy, const Sides& sides, const Thresholds& tuned, Plan& plan);

// How good a box turned out.
struct BoxFigures {
  int64_t bytes, dst_run_bytes, src_run_bytes;
  int turns;  // that a warp takes to scatter its words in shared memory
};

// box.cpp
std::optional<BoxFigures> add_box(const Copy& copy, const Thresholds& tuned, Plan& plan);

// batch.cpp. It can run every copy.
bool add_batch(const Copy& copy, const Thresholds& tuned, Plan& plan);

// fill.cpp. A fill has the layout of a copy onto itself. `add_fill` can run every one.
using Pattern = std::array<uint32_t, 4>;
bool add_fill_ragged(const Copy& fill, const Pattern& pattern, const Thresholds& tuned, Plan& plan);
void add_fill(const Copy& fill, const Pattern& pattern, const Thresholds& tuned, Plan& plan);

// remap.cpp. `add_remap` can run every remap that has a variant.
bool has_remap_variant(const Remap& remap);
// The share of its vectors for which threads would follow the rules.
double share_located(const Remap& remap, const Thresholds& tuned);
void add_remap(const Remap& remap, const Pattern& constant, bool may_repeat, const Thresholds& tuned, Plan& plan);

// windows.cpp
double share_located(const Windows& windows, const Thresholds& tuned);
void add_windows(const Windows& windows, const Thresholds& tuned, Plan& plan);

// interleave.cpp. It can run every join of so many sources.
size_t most_interleaved_sources();
void add_interleave(const Join& join, const Thresholds& tuned, Plan& plan);

// indexed.cpp. `add_indexed` can run every job.
void add_indexed(const Indexed& job, const Pattern& constant, Plan& plan);
bool add_indexed_joined(const Indexed& job, Plan& plan);
bool add_indexed_ragged(const Indexed& job, const Pattern& constant, Plan& plan);
bool add_indexed_staged(const Indexed& job, const Thresholds& tuned, Plan& plan);

// masked.cpp. So can `add_masked_elements`.
using Constants = std::array<Pattern, 2>;
bool add_masked_vectors(const Masked& job, const Constants& constants, Plan& plan);
// If it `waits` for the mask, it loads only the source that the mask chooses.
void add_masked_elements(const Masked& job, const Constants& constants, bool waits, Plan& plan);
bool add_masked_joined(const Masked& job, const Constants& constants, Plan& plan);

}  // namespace gemscopy::plan
