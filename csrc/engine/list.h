// The list job: many moves in few launches.
#pragma once

#include "engine/machine.h"
#include "engine/operand.h"
#include "plan/planner.h"

namespace gemscopy::engine {

struct Transfer {
  Operand dst, src;  // src broadcasts to dst
};

// As if one after another.
void transfer_in_order(at::ArrayRef<Transfer> transfers, bool non_blocking = false);
// For destinations known to overlap neither each other nor any source.
void transfer_disjoint(at::ArrayRef<Transfer> transfers, bool non_blocking = false);

// The same for pieces that are checked already, and all have the dtypes of two tensors that have no obstacle.
class ListJob {
 public:
  ListJob(const at::Tensor& dst, const at::Tensor& src);

  void move(const layout::View& dst, const layout::View& src) {
    planner_.add(layout::normalize(dst, src, elements_.casting));
  }
  // Contiguous rows, in storages from torch's allocators. Lengths and pitches count elements.
  void move_rows(uint64_t dst, uint64_t src, int64_t length, int64_t rows = 1, int64_t dst_pitch = 0,
                 int64_t src_pitch = 0) {
    const layout::Dim dim{rows, dst_pitch * elements_.dst_width, src_pitch * elements_.src_width};
    planner_.add_rows(dst, src, length, rows > 1 ? dim : layout::Dim{1, 0, 0}, elements_);
  }
  void zero(const layout::View& dst) { planner_.add_fill(layout::normalize(dst, dst, {})); }
  // The same from a contiguous source of only `moved` elements, with zeros after those.
  void move_padded_rows(uint64_t dst, uint64_t src, int64_t length, int64_t rows, int64_t dst_pitch, int64_t moved) {
    planner_.add_padded_rows(dst, src, length, rows, dst_pitch, moved, elements_);
  }

  // Returns an obstacle if a kernel does not load, and then nothing has been written.
  Obstacle run() { return machine_.run(planner_.finish()); }

 private:
  const Machine& machine_;
  plan::ListPlanner planner_{machine_.thresholds};
  layout::Elements elements_;
};

}  // namespace gemscopy::engine
