// Cuts dimensions into blocks of a bounded size, any of which can be had by its number.
#pragma once

#include "layout/layout.h"

namespace gemscopy::layout {

// Blocks follow the order of the dimensions: each has the inner ones whole, and a range of the next.
class Blocks {
 public:
  // Its dimensions, and how many bytes it lies from the whole's start on each side.
  struct Block {
    Dims dims;
    int64_t dst, src;
  };

  Blocks() = default;
  Blocks(const Dims& whole, int64_t most_elements);

  int64_t count() const { return count_; }
  Block operator[](int64_t number) const;

 private:
  Dims whole_;
  int cut_ = 0;  // the dimension of which a block has a range
  int64_t range_ = 0, ranges_ = 0, count_ = 0;
};

}  // namespace gemscopy::layout
