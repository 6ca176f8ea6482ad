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

  Obstacle obstacle(const Operand& dst) const {
    if (src.itemsize() <= 2 && is_same_data(dst, src) && !has_dense_matrices() &&
        src.numel() >= executor_of(src.device()).tuning.triangle.least_gapped_elements)
      return Reason::kNotFaster;
    const bool is_deep =
        src.dim() > plan::TriangleJob::most_axes() &&
        layout_of(dst.to_describe(), Operand(src).to_describe()).views.rank() > plan::TriangleJob::most_axes();
    return is_deep ? Reason::kLayout : Obstacle();
  }

  void write(const at::Tensor& dst) const {
    const layout::View written = Operand(dst).to_write();
    const layout::View read = is_same_data(dst, src) ? layout::View{0, 0, {}, written.strides} : Operand(src).to_read();
    run_job(src.device(), plan::TriangleJob{layout_of(written, read)});
  }

 private:
  // With rows in memory that hold a chunk.
  bool has_dense_matrices() const {
    const auto are_rows = [&](int64_t inner, int64_t outer) {
      return src.stride(inner) == 1 && src.stride(outer) == src.size(inner) &&
             src.size(inner) * src.element_size() >= layout::kVectorBytes;
    };
    return src.is_non_overlapping_and_dense() && (are_rows(-1, -2) || are_rows(-2, -1));
  }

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
