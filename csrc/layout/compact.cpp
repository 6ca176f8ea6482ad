#include "layout/compact.h"

namespace gemscopy::layout {

bool Compact::normalize() {
  positions.merge();
  const Side dst = is_select ? kPacked : kTable;
  std::ranges::sort(slice.axes(), {}, [&](const Lockstep::Axis& axis) { return axis.strides[dst]; });
  slice.merge();
  const int64_t step = is_select ? place_step : positions[0].strides[kTable];
  if (slice.rank() > 2) return false;
  if (slice.rank() == 2) {
    row = slice[0], outer = slice[1];
    if (row.strides[dst] > step && step != 0) return false;
  } else {
    (slice[0].strides[dst] <= step || step == 0 ? row : outer) = slice[0];
  }
  if (row.strides[kTable] != width || row.strides[kPacked] != width) return true;
  uint64_t bits = row.size * width | place_step;
  for (const Side side : {kTable, kPacked}) bits |= slice.addresses[side] | outer.strides[side];
  for (const Lockstep::Axis& axis : positions.axes()) bits |= axis.strides[kTable];
  const int word = widest_word(bits);
  row = {row.size * width / word, {word, word}};
  width = word;
  return true;
}

}  // namespace gemscopy::layout
