// Whether views share a byte. The answer is exact unless strides are so tangled that the search gives up and says yes.
#pragma once

#include <vector>

#include "layout/blocks.h"

namespace gemscopy::layout {

bool may_overlap(const View& a, const View& b);

// False if each of its strides passes all of the lesser ones' elements.
bool may_overlap_itself(const View& view);

// Whether each element of `dst` shares bytes with no element of `src` but its own. `src` must broadcast to `dst`.
bool is_in_place(const View& dst, const View& src);

// Whether both have the same strides, under which addresses rise with the elements' order. `src` must broadcast to
// `dst`.
bool is_shift(const View& dst, const View& src);

// Visits a shift's blocks of at most so many elements. As memmove does, it starts at the end towards which the elements
// move, so that a block overwrites only what has been read.
void for_each_block_of_shift(const Copy& unwidened, int64_t most, const auto& visit) {
  const Blocks blocks(unwidened.dims, most);
  for (int64_t i = 0; i < blocks.count(); ++i)
    visit(blocks[unwidened.dst > unwidened.src ? blocks.count() - 1 - i : i]);
}

// Whether any destination may overlap another destination or a source, in O(n log n).
bool any_may_overlap(std::span<const View> destinations, std::span<const View> sources);

// The same for dense views, given as their bytes. It sorts them.
struct Bytes {
  uint64_t begin, end;
};
bool any_overlap(std::span<Bytes> destinations, std::span<Bytes> sources);

}  // namespace gemscopy::layout
