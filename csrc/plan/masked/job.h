// The masked job: each element from one of two views or constants, by a mask.
#pragma once

#include "plan/job.h"
#include "plan/masked/families.h"

namespace gemscopy::plan {

#define GEMSCOPY_LIST(X)                                                               \
  /* When tiles transpose a source into the destination first. */                      \
  X(least_transposed_elements, kSize, 1 << 22)                                         \
  X(widest_transposed_element, kFixed, 4)                                              \
  X(transposed_lines, kFixed, 16)                                                      \
  X(least_gathered_elements, kSize, 1 << 23)                                           \
  /* When unaligned rows are stored as whole vectors. */                               \
  X(least_joined_elements, kSize, 1 << 18)                                             \
  X(widest_joined_step, kFixed, 2) /* beyond it, a warp's loads span too many lines */ \
  /* When a transposed mask is read in tiles. */                                       \
  X(least_tiled_mask_elements, kSize, 1 << 19)                                         \
  X(crossed_mask_reads, kSize, 256) /* sectors between two uses of one */              \
  X(shortest_mask_run, kFixed, 4)   /* of elements that lie together */                \
  X(most_quick_axes, kFixed, 6)     /* with more, the kernel's slow variant runs */    \
  X(mask_tile_row_bytes, kFixed, 128)
GEMSCOPY_THRESHOLDS(MaskedThresholds);
#undef GEMSCOPY_LIST

struct MaskedJob {
  const Masked& masked;  // in normal form
  Constants constants;

  static constexpr char kName[] = "masked";
  using Thresholds = MaskedThresholds;
  static std::span<const Choice<MaskedJob>> choices();
  void add_best(const Thresholds& tuned, Plan& plan) const;
  void describe(std::ostream& text) const;
};

}  // namespace gemscopy::plan
