// aten ops that are several copies and fills, which the override serves whole.
#include <ATen/ops/constant_pad_nd_ops.h>
#include <ATen/ops/roll_ops.h>

#include "ops/device.h"
#include "ops/dtypes.h"
#include "ops/stand_in.h"
#include "ops/transfer.h"

namespace gemscopy::ops {
namespace {

constexpr size_t kMostRolledDims = 4;  // a roll of n dimensions has 2^n pieces
constexpr int64_t kLargestPad = int64_t{1} << 40;

// A block of a tensor, narrowed one dimension at a time.
struct Block {
  const at::Tensor* tensor;
  at::DimVector sizes;
  int64_t offset;

  explicit Block(const at::Tensor& whole) : tensor(&whole), sizes(whole.sizes()), offset(whole.storage_offset()) {}

  Block narrowed(int64_t dim, int64_t start, int64_t length) const {
    Block part = *this;
    part.sizes[dim] = length;
    part.offset += start * tensor->stride(dim);
    return part;
  }

  Operand operand() const { return {*tensor, sizes, tensor->strides(), offset}; }
};

// Writes each element once, where aten fills the whole result and then copies over it.
struct ConstantPad {
  using Aten = at::_ops::constant_pad_nd;
  const at::Tensor& self;
  at::IntArrayRef pad;
  const at::Scalar& value;

  ConstantPad(const at::Tensor& self, c10::SymIntArrayRef pad, const at::Scalar& value)
      : self(self), pad(C10_AS_INTARRAYREF_SLOW(pad)), value(value) {}

  Route route() const {
    if (pad.size() % 2 != 0 || static_cast<int64_t>(pad.size()) > 2 * self.dim()) return Reason::kInvalid;
    const bool grows = std::ranges::all_of(pad, [](int64_t amount) { return amount >= 0 && amount < kLargestPad; }) &&
                       std::ranges::any_of(pad, [](int64_t amount) { return amount > 0; });
    return Route::in_parts_if(!grows || self.numel() == 0 || is_copied_in_parts(self) ||
                              fill_kernel_obstacle(self, value));
  }

  at::Tensor run() const {
    const int64_t padded = pad.size() / 2, last = self.dim() - 1;
    at::DimVector sizes(self.sizes());
    for (int64_t i = 0; i < padded; ++i) sizes[last - i] += pad[2 * i] + pad[2 * i + 1];
    at::Tensor result = allocate(sizes, self.scalar_type(), self.device(), self.suggest_memory_format());
    Block inside(result);
    for (int64_t i = padded - 1; i >= 0; --i) {
      const int64_t dim = last - i, before = pad[2 * i], after = pad[2 * i + 1];
      if (before > 0) write_value(inside.narrowed(dim, 0, before).operand(), value);
      if (after > 0) write_value(inside.narrowed(dim, sizes[dim] - after, after).operand(), value);
      inside = inside.narrowed(dim, before, self.size(dim));
    }
    transfer(inside.operand(), self);
    bump_as_nested_op(result);  // for aten's fill_
    bump_as_nested_op(result);  // and for its copy_
    return result;
  }
};

// Rolls every dimension in one pass, where aten takes a pass for each.
struct Roll {
  using Aten = at::_ops::roll;
  const at::Tensor& self;
  at::IntArrayRef shifts;
  at::DimVector dims;

  Roll(const at::Tensor& self, c10::SymIntArrayRef shifts, at::IntArrayRef given_dims)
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

  at::Tensor run() const {
    at::Tensor result = allocate(self.sizes(), self.scalar_type(), self.device());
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

const Served<ConstantPad, Roll> served;

}  // namespace
}  // namespace gemscopy::ops
