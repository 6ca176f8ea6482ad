// Views that lie side by side in a dense destination, as rows that take some columns from each.
#pragma once

#include <optional>
#include <vector>

#include "layout/steps.h"

namespace gemscopy::layout {

struct Concat {
  struct Source {
    uint64_t address;
    int64_t columns;
    int64_t row_stride, column_stride;  // in bytes
  };

  uint64_t dst;
  int width;
  int64_t rows, columns;
  std::vector<Source> sources;

  Steps steps() const { return {rows, columns * width}; }
  // Half of the usual limit, since even idle threads must find their column.
  int64_t steps_per_launch() const { return steps().per_launch(kLaunchLimit / 2 / steps().bytes); }
  Concat part(int64_t first, int64_t count) const;
};

// `sources` follow each other along `dim` of the dense `dst`. Nothing unless each is rows and columns.
std::optional<Concat> concat_of(const View& dst, size_t dim, std::span<const View> sources);
// A raw copy of two dimensions into a dense destination, with a source for each column.
std::optional<Concat> concat_of_columns(const Copy& copy);

}  // namespace gemscopy::layout
