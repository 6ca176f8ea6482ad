// The batch families: many copies and fills in one launch. See Note [Table argument].
#pragma once

#include "plan/list/job.h"

namespace gemscopy::plan {

// Collects the pieces of one launch. They are all raw copies and fills, or all casts between two widths.
class BatchTable {
 public:
  BatchTable(const Pattern& constant, const ListThresholds& tuned, Plan& plan);
  BatchTable(const Copy& cast, const ListThresholds& tuned, Plan& plan);

  bool takes(const Copy& cast) const {
    return cast.src_width == largest_.src_width && cast.dst_width == largest_.dst_width;
  }

  // `copy` must fit one launch. A full table goes into the plan first.
  void add(const Copy& copy) { add(copy, kAll); }
  // Only the first `moved` elements come from the source, and the rest are the constant.
  void add(const Copy& copy, int64_t moved);
  // A quicker way for a raw copy of contiguous rows, counted in bytes. False if it is too large for that.
  bool add_small_rows(uint64_t dst, uint64_t src, int64_t bytes, const Dim& rows);
  void flush();

 private:
  static constexpr size_t kMostWords = 8192;
  static constexpr int64_t kAll = -1;

  struct Entry {
    int first_program, start;
  };

  void add_ragged(const Copy& copy, bool is_fill);
  template <class Piece>
  arg::Words append(const Piece& piece, int rank, int64_t programs, int spare_words = 0);

  const ListThresholds& tuned_;
  Plan& plan_;
  const Variant& largest_;
  const size_t capacity_;
  Pattern constant_{};
  bool saturate_ = false;
  int programs_ = 0, count_ = 0, piece_words_ = 0;
  Entry entries_[kMostWords / kWords<BatchPiece>];
  uint32_t pieces_[kMostWords];
};

}  // namespace gemscopy::plan
