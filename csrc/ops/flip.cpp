// flip, and through it rot90, under the override alone.
#include <ATen/ExpandUtils.h>
#include <ATen/WrapDimUtilsMulti.h>
#include <ATen/ops/flip_ops.h>

#include "ops/common/declaration.h"

namespace gemscopy::ops {
namespace {

struct Flip {
  using Aten = at::_ops::flip;
  RemapBuilder job;
  bool moves_any = false;

  Flip(const Tensor& self, at::IntArrayRef dims) : job(self) {
    const auto is_flipped = at::dim_list_to_bitset(dims, self.dim());
    for (int64_t dim = 0; dim < self.dim(); ++dim) {
      job.rules[dim].is_flipped = is_flipped[dim];
      moves_any |= is_flipped[dim] && self.size(dim) > 1 && self.stride(dim) != 0;
    }
  }

  Route route() {
    const Tensor& self = job.src;
    if (!moves_any || self.numel() == 0) return Route::in_parts_if(true);  // aten calls copy_
    if (!is_classic(self.scalar_type())) return Reason::kDtype;
    job.strides = self.strides();
    if (!self.is_non_overlapping_and_dense()) {
      job.strides = at::IntArrayRef(at::infer_dense_strides(self.sizes(), self.strides()));
    }
    return remap_obstacle(job);
  }

  Tensor run() const { return job.run(); }
};

GEMSCOPY_OPS(Flip);

}  // namespace
}  // namespace gemscopy::ops
