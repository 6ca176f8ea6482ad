#include "ops/common/out.h"

#include <ATen/EmptyTensor.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/native/Resize.h>

namespace gemscopy::ops {

void check_out_dtype(const Tensor& out, at::ScalarType dtype) {
  TORCH_CHECK(out.scalar_type() == dtype, "Expected out tensor to have dtype ", c10::scalarTypeToTypeMeta(dtype),
              ", but got ", out.dtype(), " instead");
}

void check_out(const Tensor& out, at::IntArrayRef sizes, c10::Device device) {
  TORCH_CHECK(out.device() == device, "Expected out tensor to have device ", device, ", but got ", out.device(),
              " instead");
  if (out.sizes() == sizes) {
    if (out.numel() != 0 && !out.is_non_overlapping_and_dense()) at::assert_no_internal_overlap(out);
    return;
  }
  const size_t needed = at::detail::computeStorageNbytesContiguous(sizes, out.itemsize(), out.storage_offset());
  TORCH_CHECK(out.storage().resizable() || needed <= out.storage().nbytes() || c10::multiply_integers(sizes) == 0,
              "gemscopy: out of size ", out.sizes(), " must grow to ", sizes, ", but its storage is not resizable");
}

bool resize_out(const Tensor& out, at::IntArrayRef sizes) {
  if (out.sizes() == sizes) return false;
  const c10::impl::ExcludeDispatchKeyGuard no_version_bump(c10::autograd_dispatch_keyset_with_ADInplaceOrView);
  at::native::resize_output_check(out, sizes);
  // Growing the storage first leaves `out` as it was if memory runs out.
  const size_t needed = at::detail::computeStorageNbytesContiguous(sizes, out.itemsize(), out.storage_offset());
  if (needed > out.storage().nbytes()) Operand(out, {0}, {1}, out.storage_offset()).as_tensor().resize_(sizes);
  out.resize_(sizes);
  return true;
}

Tensor& prepare_out(Tensor& out, const Operand& like) {
  check_out_dtype(out, like.base.scalar_type());
  check_out(out, like.sizes, like.base.device());
  resize_out(out, like.sizes);
  return out;
}

Tensor& assign_out(Tensor& out, const Tensor& result) {
  check_out_dtype(out, result.scalar_type());
  at::native::resize_output_symint(out, result.sym_sizes());
  return out.copy_(result);
}

}  // namespace gemscopy::ops
