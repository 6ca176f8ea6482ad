// The ops that copy whole tensors or one view.
#include <ATen/MemoryOverlap.h>

#include "ops/checks.h"
#include "ops/device.h"
#include "ops/kernels.h"
#include "ops/transfer.h"
#include "plan/bounds.h"

namespace gemscopy::ops::kernel {
namespace {

Tensor compact_copy(const Operand& src) {
  Tensor result = allocate(src.sizes, src.base.scalar_type(), src.base.device());
  transfer(result, src);
  return result;
}

Tensor& copy_to_out(const Operand& src, Tensor& out) {
  check_out_dtype(out, src.base.scalar_type());
  check_out(out, src.sizes, src.base.device());
  resize_out(out, src.sizes);
  transfer(out, src);
  return out;
}

// As in aten, the strides of a conj or neg input address its resolved, compact clone.
Tensor resolved(const Tensor& self) { return self.is_conj() || self.is_neg() ? clone(self, std::nullopt) : self; }

Operand strided_view(const Tensor& self, c10::SymIntArrayRef sym_size, c10::SymIntArrayRef sym_stride,
                     const OptionalSymInt& sym_offset) {
  const at::IntArrayRef size = C10_AS_INTARRAYREF_SLOW(sym_size), stride = C10_AS_INTARRAYREF_SLOW(sym_stride);
  const int64_t offset = sym_offset ? sym_offset->expect_int() : self.storage_offset();
  const char* fault = plan::view_fault({size.data(), size.size()}, {stride.data(), stride.size()}, offset,
                                       self.itemsize(), self.storage().nbytes());
  TORCH_CHECK(fault == nullptr, "gemscopy.as_strided_copy: size ", size, ", stride ", stride, " and storage_offset ",
              offset, " ", fault, " (the storage holds ", self.storage().nbytes() / self.itemsize(), " elements)");
  return {self, size, stride, offset};
}

}  // namespace

Tensor& copy_(Tensor& self, const Tensor& src, bool non_blocking) {
  if (self._is_zerotensor() || src._is_zerotensor()) {
    const Fallback fallback(Reason::kTensorKind);
    return self.copy_(src, non_blocking);
  }
  check_copy(self, src);
  transfer(self, src, non_blocking);
  return self;
}

Tensor copy(const Tensor& self, const Tensor& src, bool non_blocking) {
  check_broadcast(self, src);
  Tensor result;
  if (at::has_internal_overlap(self) == at::MemOverlap::Yes) {
    result = allocate_like(self, at::MemoryFormat::Preserve);
  } else {
    // The result is the same view of a copy of the whole storage.
    const int64_t length = self.storage().nbytes() / self.itemsize();
    const Tensor storage = allocate({length}, self.scalar_type(), self.device());
    if (!self.is_non_overlapping_and_dense() || self.numel() != length) transfer(storage, {self, {length}, {1}, 0});
    result = Operand(storage, self.sizes(), self.strides(), length == 0 ? 0 : self.storage_offset()).as_tensor();
  }
  transfer(result, src, non_blocking);
  return result;
}

void foreach_copy_(at::TensorList self, at::TensorList src, bool non_blocking) {
  check_same_length(self, src);
  std::vector<Transfer> transfers;
  transfers.reserve(self.size());
  for (size_t i = 0; i < self.size(); ++i) {
    check_copy(self[i], src[i]);
    transfers.push_back({self[i], src[i]});
  }
  transfer_in_order(transfers, non_blocking);
}

Tensor clone(const Tensor& self, std::optional<at::MemoryFormat> memory_format) {
  Tensor result = allocate_like(self, memory_format.value_or(at::MemoryFormat::Preserve));
  transfer(result, self);
  return result;
}

Tensor lift_fresh_copy(const Tensor& self) { return compact_copy(self); }

Tensor& lift_fresh_copy_out(const Tensor& self, Tensor& out) { return copy_to_out(self, out); }

Tensor as_strided_copy(const Tensor& self, c10::SymIntArrayRef size, c10::SymIntArrayRef stride,
                       OptionalSymInt offset) {
  return compact_copy(strided_view(resolved(self), size, stride, offset));
}

Tensor& as_strided_copy_out(const Tensor& self, c10::SymIntArrayRef size, c10::SymIntArrayRef stride,
                            OptionalSymInt offset, Tensor& out) {
  // A C++ caller may pass out's own sizes or strides, which a resize would overwrite.
  const c10::SymDimVector own_size(size), own_stride(stride);
  return copy_to_out(strided_view(resolved(self), own_size, own_stride, offset), out);
}

}  // namespace gemscopy::ops::kernel
