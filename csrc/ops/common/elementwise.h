// The strides that aten's elementwise kernels give a new result. Asking a TensorIterator would need the very tensors
// that aten makes on its way, such as int64 copies of int32 indices.
#pragma once

#include "ops/common/names.h"

namespace gemscopy::ops {

struct Geometry {
  at::DimVector sizes, strides;

  Geometry(at::IntArrayRef sizes, at::IntArrayRef strides) : sizes(sizes), strides(strides) {}
  explicit Geometry(const Tensor& tensor) : Geometry(tensor.sizes(), tensor.strides()) {}

  bool is_contiguous() const;
  bool is_dense() const;
};

// The operands broadcast to `sizes`, which has no 0. Gives no strides where aten asks for a contiguous result.
at::DimVector elementwise_strides(at::IntArrayRef sizes, std::span<const Geometry> operands);

}  // namespace gemscopy::ops
