// roll, under the override alone.
#include <ATen/ops/roll_ops.h>

#include "ops/common/declaration.h"

namespace gemscopy::ops {
namespace {

// Rolls every dimension in one pass, where aten takes a pass for each.
struct Roll {
  using Aten = at::_ops::roll;
  const Tensor& self;
  at::IntArrayRef shifts, dims;
  RemapBuilder job{self};

  Roll(const Tensor& self, SymIntArrayRef shifts, at::IntArrayRef dims)
      : self(self), shifts(C10_AS_INTARRAYREF_SLOW(shifts)), dims(dims) {}

  Route route() {
    if (shifts.empty() || shifts.size() != std::max<size_t>(dims.size(), 1)) return Reason::kInvalid;
    if (!is_classic(self.scalar_type()) && self.scalar_type() != at::kComplexHalf) return Reason::kDtype;
    if (const Obstacle obstacle = kernel_obstacle(self, self)) return obstacle;
    // Without dimensions, aten rolls a flat view, and that call comes here.
    if (dims.empty() || self.numel() == 0) return Route::in_parts_if(true);
    for (size_t i = 0; i < dims.size(); ++i) {
      const int64_t dim = c10::maybe_wrap_dim(dims[i], self.dim(), /*wrap_scalar=*/false), size = self.size(dim);
      job.rules[dim] = {.shift = (job.rules[dim].shift + shifts[i] % size + size) % size, .edge = Rule::kWrap};
    }
    job.lay_out(at::MemoryFormat::Contiguous);
    return Route::in_parts_if(job.obstacle().has_value());
  }

  Tensor run() const { return job.run(); }
};

GEMSCOPY_OPS(Roll);

}  // namespace
}  // namespace gemscopy::ops
