// A sum into the rows of a table that indices name, in a fixed order.
#pragma once

#include "layout/indexed.h"

namespace gemscopy::layout {

// Note [Orders]
// These are aten's. A row's terms come in the order of their indices' positions, and a sum of floats has at least
// float32's precision until it is rounded to the table's dtype. `Order` is generated from kernels/ordered_sum.py.
//   kOneByOne    each term is added to the table's element, which is then rounded
//   kTermsFirst  the terms are summed, and that is added to the element
//   kByLanes     the same, but term i goes to the sum number i % 32, and those 32 are added pairwise: the upper half to
//                the lower, five times. The terms of a last, partial round come after that
//   kByPosition  the terms whose positions are equal over 32 are summed and rounded. Those are added as by kOneByOne
//   kByTens      each ten terms are summed, and then those sums. Only this order weighs its terms

// What to sort: the indices in the order of their positions, and how many rows they can name.
struct Positions {
  Indexed keys;  // whose strides count rows. Its views are merged, and have no destination or source
  int64_t rows;
  std::optional<int64_t> padding;  // an index that adds nothing. It gets a row past the table's

  int64_t count() const { return keys.views.count(); }
};

// Addresses are 0 for what is not wanted.
struct Bags {
  uint64_t of_terms = 0;  // by position, the source's row
  int width = 0;          // of those, and of the sizes
  int64_t count = 0;
  uint64_t sizes = 0;    // by bag, what its row is divided by
  uint64_t weights = 0;  // by position, what the term is multiplied by
  int64_t weight_step = 0;
};

struct OrderedSum {
  Positions positions;
  Lockstep columns;            // of a row, in the table and in the source, in the table's order
  int64_t dst_step, src_step;  // in bytes, for each row and for each position
  Element element;
  Order order;
  int64_t new_bytes = 0;  // of a dense table that starts as zeros
  bool by_frequency = false;
  Bags bags;
};

}  // namespace gemscopy::layout
