// How a remap should run, and when moves should do its work. The numbers are in thresholds.h.
#pragma once

#include "plan/families/families.h"

namespace gemscopy::plan {

bool can_remap(const Remap& remap);
// The remap must fit one launch.
void add_best_remap(const Remap& remap, const Pattern& constant, const Thresholds& tuned, Plan& plan);

// Whether a remap would read across the rows of a source that is not small.
bool reads_slowly(const Remap& remap, const Thresholds& tuned);
// Whether a job would read its source so badly that moves should do the transposing.
bool is_better_transposed(const Remap& remap, const Thresholds& tuned);
bool is_better_transposed(const Windows& windows, const Thresholds& tuned);
// Whether it would, or a contiguous copy of a small source might let a remap repeat its vectors.
bool wants_temporary(const Remap& remap, const Thresholds& tuned);
// Whether moves should transpose, even though that takes a move for each border too.
bool is_better_in_blocks(const Remap& remap, const Thresholds& tuned);

// Whether the windows kernel would spend too long locating elements, or reading them.
bool is_slow(const Windows& windows, const Thresholds& tuned);
// The same, against a kernel that takes one of `images` at a time and gives each thread all of a window's taps.
bool loses_to_tap_loop(const Windows& windows, int64_t images, const Thresholds& tuned);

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
