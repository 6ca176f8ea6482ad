// The list job, for tensors on one device.
#pragma once

#include "engine/tensors/obstacles.h"
#include "engine/tensors/operand.h"
#include "plan/list/planner.h"

namespace gemscopy::engine {

struct Transfer {
  Operand dst, src;  // src broadcasts to dst
};

// The operands have no obstacle. With `checks_overlap`, it declines if a destination may overlap any other operand.
void run_list(at::ArrayRef<Transfer> transfers, bool checks_overlap);

// For pieces that are checked already, and all have the dtypes of two tensors that have no obstacle.
class ListBuilder {
 public:
  ListBuilder(plan::ListPlanner& planner, const at::Tensor& dst, const at::Tensor& src);

  void copy(const layout::View& dst, const layout::View& src) {
    planner_.add(layout::normalize(dst, src, elements_.casting));
  }
  // Contiguous rows, in storages from torch's allocators. Lengths and pitches count elements.
  void copy_rows(uint64_t dst, uint64_t src, int64_t length, int64_t rows = 1, int64_t dst_pitch = 0,
                 int64_t src_pitch = 0) {
    const layout::Dim dim{rows, dst_pitch * elements_.dst_width, src_pitch * elements_.src_width};
    planner_.add_rows(dst, src, length, rows > 1 ? dim : layout::Dim{1, 0, 0}, elements_);
  }
  // The same from a contiguous source of only `moved` elements, with zeros after those.
  void copy_padded_rows(uint64_t dst, uint64_t src, int64_t length, int64_t rows, int64_t dst_pitch, int64_t moved) {
    planner_.add_padded_rows(dst, src, length, rows, dst_pitch, moved, elements_);
  }
  void zero(const layout::View& dst) { planner_.add_fill(layout::normalize(dst, dst, {})); }

 private:
  plan::ListPlanner& planner_;
  layout::Elements elements_;
};

// `add_pieces` may decline.
void run_list(const at::Tensor& dst, const at::Tensor& src, c10::function_ref<void(ListBuilder&)> add_pieces);

}  // namespace gemscopy::engine
