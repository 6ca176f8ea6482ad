// A move in which index tensors, the keys, give some coordinates of one side: the table.
#pragma once

#include "layout/lockstep.h"

namespace gemscopy::layout {

struct Indexed {
  enum Side { kDst, kSrc, kFirstKey };
  static constexpr int kMostKeys = Lockstep::kMostSides - kFirstKey;

  struct Key {
    int width;
    int64_t size, stride;  // of the table's dimension. The stride counts bytes
  };

  bool is_lookup;  // the source is the table, and otherwise the destination is
  bool wraps;      // negative indices count from the end
  int width;
  Lockstep views;  // a write whose source has the address 0 is a fill
  int key_count = 0;
  std::array<Key, kMostKeys> keys{};
  uint64_t src_end = 0;  // past the source's last byte
  Surroundings src_storage;

  bool is_fill() const { return views.addresses[kSrc] == 0; }
  // Whether the indices change along the axis.
  bool is_keyed(const Lockstep::Axis& axis) const;
  // Whether the innermost axis is contiguous on both sides, and lies within one row of the table.
  bool has_rows() const;
  int64_t row_bytes() const { return views[0].size * width; }
  // The alignment, up to a vector, of the start of every row, wherever the indices lead.
  int row_alignment(Side side) const;

  // The widest that the rows allow, or else an element.
  int word_width() const;

  void order_and_merge();
  // The same, and then it takes the widest word.
  void normalize();
};

}  // namespace gemscopy::layout
