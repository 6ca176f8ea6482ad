// Packs many independent copies into few launches.
#pragma once

#include <optional>

#include "plan/arguments.h"

namespace gemscopy::plan {

// The pieces of one launch of the batch kernel: all raw, or all casts. See Note [Table argument].
class Table {
 public:
  Table(bool raw, Sink& sink);
  // `copy` must fit one launch. A full table launches first.
  void add(const Copy& copy);
  void flush();

 private:
  size_t words_with(size_t more_pieces, size_t more_words) const;

  Sink& sink_;
  const Variant* largest_;
  bool saturate_ = false;
  int64_t programs_ = 0;
  Arguments directory_, pieces_;
};

// Copies may run in any order, so none may write what another reads or writes.
class Batch {
 public:
  explicit Batch(Sink& sink) : sink_(sink), raw_(true, sink), casts_(false, sink) {}
  void add(const Copy& copy);
  void finish();

 private:
  Sink& sink_;
  Table raw_, casts_;
  std::optional<Copy> first_;  // held back: a copy that stays alone runs faster on its own family
  bool is_shared_ = false;
};

}  // namespace gemscopy::plan
