// What the families that turn tiles around in shared memory have in common.
#pragma once

#include "plan/copy/families.h"

namespace gemscopy::plan {

// The alignment, up to a sector, of the start of every run along side a.
int src_run_alignment(const Copy& copy, const Sides& sides);
bool has_contiguous_runs(const Copy& copy, const Sides& sides);

// A variant's tiles over a transpose.
struct Tiling {
  const Variant& variant;
  const CopyThresholds& tuned;
  Dims a, b;
  int halo;  // see Note [Halo]
  int64_t rows, columns;
  int64_t overread = 0;    // the cost, in elements, of starting a run of loads
  int64_t store_cost = 0;  // and one of stores
  int64_t extra_work = 0;  // for each program

  // Runs along side a are padded to `a_multiple` elements. With `whole_b`, side b stays one run.
  Tiling(const Variant& variant, const CopyThresholds& tuned, const Sides& sides, int halo, bool whole_b,
         int a_multiple = 1);

  // The elements that the tiles cover, with a charge for each program's fixed work.
  int64_t cost() const;
  Grid grid() const { return Grid(rows, columns, tuned.group_rows); }
};

// The cheapest of the tilings that `tile` gives for a family's variants.
std::optional<Tiling> cheapest_tiling(Family family, const Copy& copy, const auto& tile) {
  const Variant* variant = cheapest(variants_of(family, copy.src_width, copy.dst_width), !copy.is_raw(), 1,
                                    [&](const Variant& candidate) { return tile(candidate).cost(); });
  return variant != nullptr ? std::optional<Tiling>(tile(*variant)) : std::nullopt;
}

}  // namespace gemscopy::plan
