// The list job: many copies and fills in few launches. They may run in any order, so none may write what another reads
// or writes.
#pragma once

#include "plan/common/geometry.h"

namespace gemscopy::plan {

#define GEMSCOPY_LIST(X)                                                                                         \
  /* When a piece repays a launch of its own. */                                                                 \
  X(least_transposed_elements, kSize, 1 << 20)                                                                   \
  X(least_interleaved_elements, kSize, 1 << 22) /* the same for one that reads fewer lines than these */         \
  X(transposed_lines, kFixed, 16)                                                                                \
  X(longest_transposed_row, kFixed, 15)                                                                          \
  X(least_gathered_elements, kSize, 1 << 23)                                                                     \
  /* When a piece's rows are realigned: for bytes, for wider words and for fills. */                             \
  X(ragged_byte_piece, kSize, 2048)                                                                              \
  X(ragged_piece_bytes, kSize, 1 << 20)                                                                          \
  X(ragged_fill_bytes, kSize, 1 << 16)                                                                           \
  X(ragged_piece_row, kFixed, 64)                                                                                \
  X(padded_piece_bytes, kSize, 1 << 16) /* below it, a copy and the fill after it stay one piece */              \
  /* When aten's upload of a table beats our arguments: many pieces, which take the host longer than the GPU. */ \
  X(host_bound_pieces, kFixed, 256)                                                                              \
  X(host_bound_piece_bytes, kBandwidth, 200000)                                                                  \
  X(host_bound_piece_rows, kSms, 1024)
GEMSCOPY_THRESHOLDS(ListThresholds, RowOrderThresholds);
#undef GEMSCOPY_LIST

class ListPlanner;

struct ListJob {
  // Pieces are planned as they come, since storing a long list would take as long again.
  std::function<void(ListPlanner&)> add_pieces;
  Pattern constant{};   // of the fills
  double slowness = 1;  // as a copy's
  bool is_always_batched = false;

  static constexpr char kName[] = "list";
  using Thresholds = ListThresholds;
  static std::span<const Choice<ListJob>> choices();
  void add_best(const Thresholds& tuned, Plan& plan) const;
  void describe(std::ostream& text) const;
};

// Whether so many small pieces, each of `rows` rows, take longer to hand to the GPU than to copy.
bool is_host_bound(int64_t pieces, int64_t bytes, int64_t rows, const ListThresholds& tuned);

}  // namespace gemscopy::plan
