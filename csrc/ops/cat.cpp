// cat and its out form.
#include <ATen/MemoryOverlap.h>
#include <c10/core/WrapDimMinimal.h>

#include "ops/checks.h"
#include "ops/device.h"
#include "ops/kernels.h"
#include "ops/transfer.h"

namespace gemscopy::ops::kernel {
namespace {

constexpr auto kContiguous = at::MemoryFormat::Contiguous;

// For historical reasons, a tensor of size [0] may stand among tensors of any shape.
bool is_skipped(const Tensor& tensor) { return tensor.dim() == 1 && tensor.numel() == 0; }

// The result of a checked cat.
struct Joined {
  at::DimVector sizes{0};
  int64_t dim = 0;
  at::ScalarType dtype;
  at::MemoryFormat format;

  // The checks are in aten's order, so that a call with two faults raises the same type.
  Joined(at::TensorList tensors, int64_t given_dim, const Tensor* out = nullptr) {
    TORCH_CHECK_VALUE(!tensors.empty(), "gemscopy.cat: tensors must not be empty, but got []");
    for (size_t i = 0; i < tensors.size(); ++i) {
      TORCH_CHECK(tensors[i].dim() > 0, "gemscopy.cat: tensors[", i, "] has size [], and cannot be concatenated");
      TORCH_CHECK(tensors[i].device() == tensors[0].device(), "gemscopy.cat: tensors[", i, "] is on ",
                  tensors[i].device(), ", but tensors[0] is on ", tensors[0].device());
    }
    const Tensor* first = std::ranges::find_if_not(tensors, is_skipped);
    if (first != tensors.end()) dim = c10::maybe_wrap_dim(given_dim, first->dim());
    dtype = tensors[0].scalar_type();
    format = tensors[0].suggest_memory_format();
    for (const Tensor& tensor : tensors) {
      dtype = c10::promoteTypes(dtype, tensor.scalar_type());
      if (format != kContiguous && tensor.suggest_memory_format() != format) format = kContiguous;
    }
    if (out != nullptr) check_cast_to_out(*out, dtype);
    if (first == tensors.end()) return;
    sizes = first->sizes();
    for (const Tensor* next = first + 1; next != tensors.end(); ++next) {
      if (is_skipped(*next)) continue;
      TORCH_CHECK(fits(next->sizes()), "gemscopy.cat: tensors[", next - tensors.begin(), "] has size ", next->sizes(),
                  ", which must equal ", first->sizes(), " except in dim ", dim);
      TORCH_CHECK(!__builtin_add_overflow(sizes[dim], next->size(dim), &sizes[dim]), "gemscopy.cat: dim ", dim,
                  " of the result overflows 64 bits");
    }
  }

  bool fits(at::IntArrayRef other) const {
    if (other.size() != sizes.size()) return false;
    return other.slice(0, dim) == at::IntArrayRef(sizes).slice(0, dim) &&
           other.slice(dim + 1) == at::IntArrayRef(sizes).slice(dim + 1);
  }

  // `out` overlaps no input.
  void write(at::TensorList tensors, const Tensor& out) const {
    std::vector<Transfer> transfers;
    transfers.reserve(tensors.size());
    int64_t offset = out.storage_offset();
    for (const Tensor& tensor : tensors) {
      if (tensor.numel() == 0) continue;
      transfers.push_back({{out, tensor.sizes(), out.strides(), offset}, tensor});
      offset += tensor.size(dim) * out.stride(dim);
    }
    transfer_disjoint(transfers);
  }
};

}  // namespace

Tensor cat(at::TensorList tensors, int64_t dim) {
  const Joined joined(tensors, dim);
  Tensor result = allocate(joined.sizes, joined.dtype, tensors[0].device(), joined.format);
  joined.write(tensors, result);
  return result;
}

Tensor& cat_out(at::TensorList tensors, int64_t dim, Tensor& out) {
  const Joined joined(tensors, dim, &out);
  check_out(out, joined.sizes, tensors[0].device());
  const bool resizes = out.sizes() != at::IntArrayRef(joined.sizes);
  bool overlaps = false;
  for (const Tensor& tensor : tensors) {
    if (!resizes) at::assert_no_overlap(out, tensor);
    overlaps = overlaps || (resizes ? out.storage().is_alias_of(tensor.storage()) : may_overlap(out, tensor));
  }
  Tensor temporary;
  if (overlaps) {
    temporary = allocate(joined.sizes, out.scalar_type(), out.device());
    joined.write(tensors, temporary);
  }
  if (resize_out(out, joined.sizes)) out.unsafeGetTensorImpl()->empty_tensor_restride(joined.format);
  if (overlaps) {
    transfer(out, temporary);
  } else {
    joined.write(tensors, out);
  }
  return out;
}

}  // namespace gemscopy::ops::kernel
