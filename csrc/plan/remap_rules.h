// How a remap should run, and when moves should do its work. The numbers are in thresholds.h.
#pragma once

#include "plan/families/families.h"

namespace gemscopy::plan {

bool can_remap(const Remap& remap);
// The remap must fit one launch.
void add_best_remap(const Remap& remap, const Pattern& constant, const Thresholds& tuned, Plan& plan);

// Whether a job would read its source so badly that moves should do the transposing.
bool is_better_transposed(const Remap& remap, const Thresholds& tuned);
bool is_better_transposed(const Windows& windows, const Thresholds& tuned);
// The same where that takes a move for each border too.
bool is_better_in_blocks(const Remap& remap, const Thresholds& tuned);

// A move into a part of a new buffer, whose other bytes get a constant or those of a backdrop.
struct Embedding {
  // The last writes the whole buffer and then the move's part again. The others write each byte once.
  enum Way { kRemap, kInBlocks, kOverWhole };

  uint64_t begin;
  int64_t bytes;
  uint64_t backdrop;  // or 0
  Pattern constant;
  Copy place;  // the move's destination, as a fill
  Copy move;
  const Remap* remap = nullptr;  // all of it, if it is one
};

Embedding::Way best_way(const Embedding& embedding, const Thresholds& tuned);

}  // namespace gemscopy::plan
