#include "ops/checks.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/native/Resize.h>

#include "ops/operand.h"

namespace gemscopy::ops {

void check_broadcast(const at::Tensor& dst, const at::Tensor& src) {
  TORCH_CHECK(at::is_expandable_to(src.sym_sizes(), dst.sym_sizes()), "gemscopy: src of size ", src.sym_sizes(),
              " does not broadcast to the destination's size ", dst.sym_sizes());
}

void check_copy(const at::Tensor& dst, const at::Tensor& src) {
  if (is_same_data(dst, src)) return;
  if (dst.numel() != 0) at::assert_no_internal_overlap(dst);
  at::assert_no_partial_overlap(dst, src);
  if (dst.sizes() != src.sizes()) check_broadcast(dst, src);
}

void check_same_length(at::TensorList self, at::TensorList src) {
  TORCH_CHECK(!self.empty() && self.size() == src.size(),
              "gemscopy: self and src must be equally long and not empty, but hold ", self.size(), " and ", src.size(),
              " tensors");
}

void check_out_count(at::TensorList out, size_t count) {
  TORCH_CHECK(out.size() == count, "gemscopy: out must hold ", count, " tensors, but holds ", out.size());
}

void check_out_dtype(const at::Tensor& out, at::ScalarType dtype) {
  TORCH_CHECK(out.scalar_type() == dtype, "Expected out tensor to have dtype ", c10::scalarTypeToTypeMeta(dtype),
              ", but got ", out.dtype(), " instead");
}

void check_cast_to_out(const at::Tensor& out, at::ScalarType dtype) {
  TORCH_CHECK_TYPE(c10::canCast(dtype, out.scalar_type()), "gemscopy: the result's dtype ", dtype,
                   " cannot be cast to out's dtype ", out.scalar_type());
}

void check_out(const at::Tensor& out, at::IntArrayRef sizes, c10::Device device) {
  TORCH_CHECK(out.device() == device, "Expected out tensor to have device ", device, ", but got ", out.device(),
              " instead");
  if (out.sizes() == sizes) {
    if (out.numel() != 0) at::assert_no_internal_overlap(out);
    return;
  }
  const size_t needed = at::detail::computeStorageNbytesContiguous(sizes, out.itemsize(), out.storage_offset());
  TORCH_CHECK(out.storage().resizable() || needed <= out.storage().nbytes() || c10::multiply_integers(sizes) == 0,
              "gemscopy: out of size ", out.sizes(), " must grow to ", sizes, ", but its storage is not resizable");
}

bool resize_out(const at::Tensor& out, at::IntArrayRef sizes) {
  if (out.sizes() == sizes) return false;
  const c10::impl::ExcludeDispatchKeyGuard no_version_bump(c10::autograd_dispatch_keyset_with_ADInplaceOrView);
  at::native::resize_output_check(out, sizes);
  // Growing the storage first leaves `out` as it was if memory runs out.
  const size_t needed = at::detail::computeStorageNbytesContiguous(sizes, out.itemsize(), out.storage_offset());
  if (needed > out.storage().nbytes()) Operand(out, {0}, {1}, out.storage_offset()).as_tensor().resize_(sizes);
  out.resize_(sizes);
  return true;
}

}  // namespace gemscopy::ops
