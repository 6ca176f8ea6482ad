// The tensors of a long list are mostly of one kind. A few inline comparisons tell so, and then one stands for all.
#pragma once

#include "engine/tensors/operand.h"

namespace gemscopy::engine {

class SameKindAs {
 public:
  explicit SameKindAs(const at::Tensor& sample)
      : keys_(sample.key_set()), dtype_(sample.dtype()), device_(sample.device()) {}

  // Whether a tensor has the sample's obstacles, and lies inside a storage that shares no byte with another such.
  [[gnu::always_inline]] bool operator()(const at::Tensor& tensor) const {
    const c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
    if (impl.key_set() != keys_ || impl.dtype() != dtype_ || impl.device() != device_) return false;
    // A slice of a storage has its allocator, but cannot be resized.
    const c10::StorageImpl& storage = storage_of(tensor);
    return storage.allocator() != nullptr && storage.resizable() && (storage.data() != nullptr || impl.numel() == 0) &&
           is_inside_storage(tensor);
  }

 private:
  c10::DispatchKeySet keys_;
  caffe2::TypeMeta dtype_;
  c10::Device device_;
};

// The address of such a tensor's first element.
[[gnu::always_inline]] inline uint64_t address_to_read(const at::Tensor& tensor) {
  return reinterpret_cast<uint64_t>(storage_of(tensor).data()) + tensor.storage_offset() * tensor.itemsize();
}

[[gnu::always_inline]] inline uint64_t address_to_write(const at::Tensor& tensor) {
  return reinterpret_cast<uint64_t>(storage_of(tensor).mutable_data()) + tensor.storage_offset() * tensor.itemsize();
}

}  // namespace gemscopy::engine
