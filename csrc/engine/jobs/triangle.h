// The triangle job, for tensors.
#pragma once

#include "engine/runtime/run.h"
#include "engine/tensors/operand.h"

namespace gemscopy::engine {

// The source has at least two dimensions, is not empty and has no obstacle. The destination has its sizes, and is the
// same data or shares no byte with it.
struct TriangleBuilder {
  const at::Tensor& src;
  int64_t diagonal;  // as for tril and triu
  bool is_upper;

  // A result that is yet to be allocated is described in the source's storage, so it cannot tell if it is in place.
  Obstacle obstacle(const Operand& dst, bool is_in_place) const {
    const layout::View written = dst.to_describe();
    const layout::Triangle triangle = layout_of(written, is_in_place ? no_source(written) : Operand(src).to_describe());
    return plan::TriangleJob{triangle}.obstacle(executor_of(src.device()).tuning.triangle);
  }

  void write(const at::Tensor& dst) const {
    const layout::View written = Operand(dst).to_write();
    const layout::View read = is_same_data(dst, src) ? no_source(written) : Operand(src).to_read();
    run_job(src.device(), plan::TriangleJob{layout_of(written, read)});
  }

 private:
  static layout::View no_source(const layout::View& dst) { return {0, 0, {}, dst.strides}; }

  layout::Triangle layout_of(const layout::View& dst, const layout::View& read) const {
    const int64_t rank = src.dim(), near = std::clamp(diagonal, -src.size(-2), src.size(-1));
    layout::Triangle triangle{dst.width, {}, near + !is_upper, is_upper, read.storage};
    triangle.views.addresses = {dst.address, read.address};
    for (int64_t dim = rank; dim-- > 0;) {
      triangle.views.push_back(
          {src.size(dim),
           {dst.strides[dim] * dst.width, read.strides[dim] * read.width, dim == rank - 2, dim == rank - 1}});
    }
    triangle.views.sort_and_merge();
    return triangle;
  }
};

}  // namespace gemscopy::engine
