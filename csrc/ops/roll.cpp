// roll, under the override alone.
#include <ATen/ops/roll_ops.h>

#include "ops/common/block.h"
#include "ops/common/declaration.h"

namespace gemscopy::ops {
namespace {

constexpr int kMostDimsInBlocks = 4;  // a roll of n dimensions has 2^n blocks

// Rolls every dimension in one pass, where aten takes a pass for each.
struct Roll {
  using Aten = at::_ops::roll;
  const Tensor& self;
  at::IntArrayRef shifts, dims;
  RemapJob job{self};
  bool is_remap = false;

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
    const bool has_few_blocks = std::ranges::count_if(job.rules, &Rule::shift) <= kMostDimsInBlocks;
    is_remap = job.is_possible() && !(has_few_blocks && job.transposes());
    return Route::in_parts_if(!is_remap && !has_few_blocks);
  }

  Tensor run() const { return is_remap ? job.run() : run_in_blocks(); }

  Tensor run_in_blocks() const {
    Tensor result = allocate(self.sizes(), self.scalar_type(), self.device());
    BlockMoves moves(result, self);
    for (int64_t dim = 0; dim < self.dim(); ++dim) {
      const int64_t shift = job.rules[dim].shift, rest = self.size(dim) - shift;
      if (shift != 0) moves.cut(dim, {{shift, rest, 0, rest}, {0, shift, rest, shift}});
    }
    moves.run();
    return result;
  }
};

GEMSCOPY_OPS(Roll);

}  // namespace
}  // namespace gemscopy::ops
