// A strided view of a tensor's storage that costs no allocation to make.
#pragma once

#include <ATen/core/Tensor.h>

#include "layout/layout.h"

namespace gemscopy::engine {

// Borrows everything that it names. The dtype, device and conj and neg bits are those of `base`.
struct Operand {
  const at::Tensor& base;
  at::IntArrayRef sizes, strides;
  int64_t offset;

  Operand(const at::Tensor& tensor) : Operand(tensor, tensor.sizes(), tensor.strides(), tensor.storage_offset()) {}
  Operand(const at::Tensor& base, at::IntArrayRef sizes, at::IntArrayRef strides, int64_t offset)
      : base(base), sizes(sizes), strides(strides), offset(offset) {}

  bool is_empty() const { return std::ranges::find(sizes, 0) != sizes.end(); }
  bool has_lazy_bit() const { return base.is_conj() || base.is_neg(); }

  // These need a non-empty operand, and raise if its storage has been freed or shrunk.
  layout::View to_read() const;
  layout::View to_write() const;
  // The same without checks or side effects. A meta tensor's storage starts at 0.
  layout::View to_describe() const;

  bool is_inside_storage() const;

  // A tensor without history, and with no bounds check.
  at::Tensor as_tensor() const { return as_tensor(base.scalar_type()); }
  at::Tensor as_tensor(at::ScalarType same_width_dtype) const;
};

// A list asks these of each of its pieces.
[[gnu::always_inline]] inline c10::StorageImpl& storage_of(const at::Tensor& tensor) {
  return *tensor.unsafeGetTensorImpl()->unsafe_storage().unsafeGetStorageImpl();
}

[[gnu::always_inline]] inline bool is_inside_storage(const at::Tensor& tensor) {
  if (!tensor.is_contiguous()) return Operand(tensor).is_inside_storage();
  const int64_t count = tensor.numel();
  return count == 0 || (tensor.storage_offset() + count) * tensor.itemsize() <= storage_of(tensor).nbytes();
}

// Whether the memory came from outside torch's allocators: by DLPack, from another process, from a library.
inline bool is_foreign(const at::Tensor& tensor) { return tensor.storage().allocator() == nullptr; }

// Whether both name the same elements with the same meaning, so that a copy has nothing to do.
bool is_same_data(const Operand& a, const Operand& b);

}  // namespace gemscopy::engine
