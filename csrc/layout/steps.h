// A dense result, seen as steps along its outermost dimension.
#pragma once

#include <numeric>

#include "layout/cut.h"

namespace gemscopy::layout {

struct Steps {
  int64_t count, bytes;

  // The fewest steps that fill whole sectors.
  int64_t aligned() const { return kSectorBytes / std::gcd(bytes, kSectorBytes); }

  // How many steps one launch can take if it has room for `most`, or 0 if the next launch would start inside a sector.
  int64_t per_launch(int64_t most) const {
    most = std::min(most, kLaunchLimit / bytes);
    return count <= most ? count : most - most % aligned();
  }
};

// Such a layout can be cut only if `steps_per_launch` is not 0.
template <class Layout>
concept InSteps = requires(Layout layout) { layout.steps_per_launch(); };

bool fits_one_launch(const InSteps auto& layout) { return layout.steps_per_launch() == layout.steps().count; }

auto split(InSteps auto& layout) {
  const int64_t steps = layout.steps_per_launch();
  const auto rest = layout.part(steps, layout.steps().count - steps);
  layout = layout.part(0, steps);
  return rest;
}

}  // namespace gemscopy::layout
