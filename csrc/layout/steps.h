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

// Visits a job's parts, each of which fits one launch. `steps_per_launch` must not be 0.
template <class Job>
void for_each_part(const Job& job, const auto& visit) {
  const int64_t count = job.steps().count, steps = job.steps_per_launch();
  if (steps == count) return visit(job);
  for (int64_t first = 0; first < count; first += steps) visit(job.part(first, std::min(steps, count - first)));
}

}  // namespace gemscopy::layout
