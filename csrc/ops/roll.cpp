// roll, under the override alone.
#include <ATen/ops/roll_ops.h>

#include "ops/common/block.h"
#include "ops/common/declaration.h"

namespace gemscopy::ops {
namespace {

constexpr size_t kMostRolledDims = 4;  // a roll of n dimensions has 2^n pieces

// Rolls every dimension in one pass, where aten takes a pass for each.
struct Roll {
  using Aten = at::_ops::roll;
  const Tensor& self;
  at::IntArrayRef shifts;
  at::DimVector dims;

  Roll(const Tensor& self, SymIntArrayRef shifts, at::IntArrayRef given_dims)
      : self(self), shifts(C10_AS_INTARRAYREF_SLOW(shifts)) {
    for (const int64_t dim : given_dims) dims.push_back(c10::maybe_wrap_dim(dim, self.dim(), /*wrap_scalar=*/false));
  }

  Route route() const {
    if (shifts.empty() || shifts.size() != std::max<size_t>(dims.size(), 1)) return Reason::kInvalid;
    if (!is_classic(self.scalar_type()) && self.scalar_type() != at::kComplexHalf) return Reason::kDtype;
    if (const Obstacle obstacle = kernel_obstacle(self, self)) return obstacle;
    const bool repeats = std::ranges::any_of(dims, [&](int64_t dim) { return std::ranges::count(dims, dim) > 1; });
    return Route::in_parts_if(dims.empty() || repeats || dims.size() > kMostRolledDims || self.numel() == 0);
  }

  Tensor run() const {
    Tensor result = allocate(self.sizes(), self.scalar_type(), self.device());
    std::vector<std::pair<Block, Block>> pieces{{Block(result), Block(self)}};
    for (size_t i = 0; i < dims.size(); ++i) {
      const int64_t dim = dims[i], size = self.size(dim), shift = (shifts[i] % size + size) % size;
      for (size_t p = 0, count = pieces.size(); p < count; ++p) {
        const auto [dst, src] = pieces[p];
        pieces[p] = {dst.narrowed(dim, shift, size - shift), src.narrowed(dim, 0, size - shift)};
        pieces.emplace_back(dst.narrowed(dim, 0, shift), src.narrowed(dim, size - shift, shift));
      }
    }
    std::vector<Transfer> transfers;
    for (const auto& [dst, src] : pieces) transfers.push_back({dst.operand(), src.operand()});
    transfer_disjoint(transfers);
    return result;
  }
};

GEMSCOPY_OPS(Roll);

}  // namespace
}  // namespace gemscopy::ops
