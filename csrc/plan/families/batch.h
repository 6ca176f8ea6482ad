// The batch family: many copies in one launch. See Note [Table argument].
#pragma once

#include "plan/families/families.h"

namespace gemscopy::plan {

// Collects the pieces of one launch, which are all raw or all casts.
class Table {
 public:
  Table(bool casts, Plan& plan);
  // `copy` must fit one launch. A full table goes into the plan first.
  void add(const Copy& copy);
  void flush();

 private:
  static constexpr size_t kMostWords = 4096;

  struct Entry {
    int first_program, start;
  };

  size_t directory_words(size_t count) const;

  Plan& plan_;
  const Variant* largest_;
  bool saturate_ = false;
  int programs_ = 0, count_ = 0, piece_words_ = 0;
  Entry entries_[kMostWords / std::size(BatchPiece::kFields)];
  uint32_t pieces_[kMostWords];
};

}  // namespace gemscopy::plan
