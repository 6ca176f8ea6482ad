#include "ops/rearrange.h"

#include "ops/device.h"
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

}  // namespace

bool is_plain_pad(const at::Tensor& self, at::IntArrayRef pad) {
  const bool grows = std::ranges::all_of(pad, [](int64_t amount) { return amount >= 0 && amount < kLargestPad; }) &&
                     std::ranges::any_of(pad, [](int64_t amount) { return amount > 0; });
  return grows && self.numel() > 0 && pad.size() % 2 == 0 && static_cast<int64_t>(pad.size()) <= 2 * self.dim();
}

at::Tensor constant_pad(const at::Tensor& self, at::IntArrayRef pad, const at::Scalar& value) {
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
  return result;
}

bool is_plain_roll(const at::Tensor& self, at::IntArrayRef shifts, at::IntArrayRef dims) {
  if (self.numel() == 0 || dims.empty() || dims.size() != shifts.size() || dims.size() > kMostRolledDims) return false;
  at::DimVector seen;
  for (const int64_t dim : dims) {
    if (dim < -self.dim() || dim >= self.dim()) return false;
    const int64_t wrapped = dim < 0 ? dim + self.dim() : dim;
    if (std::ranges::find(seen, wrapped) != seen.end()) return false;
    seen.push_back(wrapped);
  }
  return true;
}

at::Tensor roll(const at::Tensor& self, at::IntArrayRef shifts, at::IntArrayRef dims) {
  at::Tensor result = allocate(self.sizes(), self.scalar_type(), self.device());
  std::vector<std::pair<Block, Block>> pieces{{Block(result), Block(self)}};
  for (size_t i = 0; i < dims.size(); ++i) {
    const int64_t dim = dims[i] < 0 ? dims[i] + self.dim() : dims[i], size = self.size(dim);
    const int64_t shift = (shifts[i] % size + size) % size;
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

}  // namespace gemscopy::ops
