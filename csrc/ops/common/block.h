#pragma once

#include "ops/common/names.h"

namespace gemscopy::ops {

// A block of a tensor, narrowed one dimension at a time.
struct Block {
  const Tensor* tensor;
  at::DimVector sizes;
  int64_t offset;

  explicit Block(const Tensor& whole) : tensor(&whole), sizes(whole.sizes()), offset(whole.storage_offset()) {}

  Block narrowed(int64_t dim, int64_t start, int64_t length) const {
    Block part = *this;
    part.sizes[dim] = length;
    part.offset += start * tensor->stride(dim);
    return part;
  }

  Operand operand() const { return {*tensor, sizes, tensor->strides(), offset}; }
};

// A copy between two tensors of one rank, cut into blocks that each come from elsewhere.
class BlockMoves {
 public:
  struct Part {
    int64_t start, length, src_start, src_length;  // the source may broadcast
  };

  BlockMoves(const Tensor& dst, const Tensor& src) : moves_{{Block(dst), Block(src)}} {}

  void cut(int64_t dim, std::initializer_list<Part> parts) {
    for (const auto& [dst, src] : std::exchange(moves_, {})) {
      for (const auto& [start, length, src_start, src_length] : parts) {
        if (length > 0) moves_.emplace_back(dst.narrowed(dim, start, length), src.narrowed(dim, src_start, src_length));
      }
    }
  }

  void run() const {
    std::vector<Transfer> transfers;
    for (const auto& [dst, src] : moves_) transfers.push_back({dst.operand(), src.operand()});
    transfer_disjoint(transfers);
  }

 private:
  std::vector<std::pair<Block, Block>> moves_;
};

}  // namespace gemscopy::ops
