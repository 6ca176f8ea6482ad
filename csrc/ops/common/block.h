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

}  // namespace gemscopy::ops
