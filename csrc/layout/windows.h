// The windows that slide over each plane of a source, as a dense [plane][y tap][x tap][y position][x position].
#pragma once

#include "layout/steps.h"

namespace gemscopy::layout {

// Along one axis, a window's tap lies at position * stride + tap * dilation - padding.
struct Slide {
  int64_t taps, stride, dilation, padding;
  int64_t src_size, src;  // `src` is the source's stride in bytes

  int64_t reach() const { return (taps - 1) * dilation + 1; }
  int64_t positions() const { return (src_size + 2 * padding - reach()) / stride + 1; }
};

struct Windows {
  uint64_t dst, src;  // `dst` starts on a sector
  int width;
  int64_t planes, plane_stride;
  Slide x, y;

  int64_t count() const { return planes * steps().bytes / width; }
  Steps steps() const { return {planes, x.taps * y.taps * x.positions() * y.positions() * width}; }

  int64_t steps_per_launch() const {
    const int64_t room = kLaunchLimit - (x.src_size - 1) * x.src - (y.src_size - 1) * y.src - width;
    return room < 0 ? 0 : steps().per_launch(plane_stride == 0 ? planes : room / plane_stride + 1);
  }

  Windows part(int64_t first, int64_t count) const {
    return {dst + first * steps().bytes, src + first * plane_stride, width, count, plane_stride, x, y};
  }
};

}  // namespace gemscopy::layout
