// The compact job: counts what a mask selects, and moves that or writes its coordinates. See Note [Counting].
#pragma once

#include "plan/job.h"

namespace gemscopy::plan {

#define GEMSCOPY_LIST(X)                                                                               \
  /* Into how many pieces a block's work is cut. Each piece's program reads the block's mask again. */ \
  X(piece_words, kSize, 8192)                                                                          \
  X(shortest_piece_words, kFixed, 2048)                                                                \
  X(fewest_programs, kFixed, 1056)                                                                     \
  X(most_uncounted_programs, kSms, 4224)      /* where the mask may select next to nothing */          \
  X(longest_prefetched_row_bytes, kFixed, 16) /* see Note [Partial sectors] */                         \
  /* When a list of coordinates and the indexed job are faster. */                                     \
  X(longest_piece_words, kSize, 1 << 17) /* if all that is selected lies in one block */               \
  X(shortest_realigned_row_bytes, kFixed, 64)                                                          \
  X(fewest_block_words, kFixed, 1024) /* for each step along an outer axis... */                       \
  X(most_idle_programs, kSms, 1056)   /* ...unless there are so few in all */
GEMSCOPY_THRESHOLDS(CompactThresholds);
#undef GEMSCOPY_LIST

// What counting a mask leaves in its scratch memory.
struct MaskCounts {
  explicit MaskCounts(const DenseMask& mask);
  int64_t scratch_bytes() const { return 8 * groups + 4 * blocks; }

  int64_t blocks, group_blocks, groups;
};

struct CompactJob {
  const DenseMask& mask;
  uint64_t scratch;
  // It counts if this is set. The host's memory there gets each group's total, unless it is 0.
  std::optional<uint64_t> host_totals{};
  // Then it moves rows, or writes coordinates, or neither. Rows are in normal form, and their mask has bytes.
  const Compact* rows = nullptr;
  const Coordinates* coordinates = nullptr;
  int64_t places = 0;  // that the packed tensor has. The mask may select fewer only if this job counts it

  static int most_table_axes();
  static int most_coordinates();
  bool can_move_rows() const;
  bool moving_rows_pays(const CompactThresholds& tuned) const;

  static constexpr char kName[] = "compact";
  using Thresholds = CompactThresholds;
  static std::span<const Choice<CompactJob>> choices();
  void add_best(const Thresholds& tuned, Plan& plan) const;
  void describe(std::ostream& text) const;
};

}  // namespace gemscopy::plan
