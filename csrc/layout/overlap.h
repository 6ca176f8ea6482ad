// Whether views share a byte. The answer is exact unless strides are so tangled that the search gives up and says yes.
#pragma once

#include <vector>

#include "layout/layout.h"

namespace gemscopy::layout {

bool may_overlap(const View& a, const View& b);

// Whether each element of `dst` shares bytes with no element of `src` but its own. `src` must broadcast to `dst`.
bool is_in_place(const View& dst, const View& src);

// Whether both have the same strides, under which addresses rise with the elements' order. `src` must broadcast to
// `dst`.
bool is_shift(const View& dst, const View& src);

// Whether any destination may overlap another destination or a source, in O(n log n).
bool any_may_overlap(std::span<const View> destinations, std::span<const View> sources);

// The same for dense views, given as their bytes. It sorts them.
struct Bytes {
  uint64_t begin, end;
};
bool any_overlap(std::span<Bytes> destinations, std::span<Bytes> sources);

}  // namespace gemscopy::layout
