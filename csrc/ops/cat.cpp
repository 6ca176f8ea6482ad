// cat and its out form.
#include <ATen/MemoryOverlap.h>
#include <ATen/ops/cat_ops.h>
#include <c10/core/WrapDimMinimal.h>

#include <deque>

#include "ops/checks.h"
#include "ops/device.h"
#include "ops/dtypes.h"
#include "ops/kernels.h"
#include "ops/stand_in.h"
#include "ops/transfer.h"

namespace gemscopy::ops::kernel {
namespace {

constexpr auto kContiguous = at::MemoryFormat::Contiguous;

// For historical reasons, a tensor of size [0] may stand among tensors of any shape.
bool is_skipped(const Tensor& tensor) { return tensor.dim() == 1 && tensor.numel() == 0; }

struct Cat {
  using Aten = at::_ops::cat;
  at::TensorList tensors;
  at::DimVector sizes{0};
  int64_t dim = 0;
  at::ScalarType dtype;
  at::MemoryFormat format;

  // The checks are in aten's order, so that a call with two faults raises the same type.
  Cat(at::TensorList tensors, int64_t given_dim, const Tensor* out = nullptr) : tensors(tensors) {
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
    if (out != nullptr) {
      check_cast_to_out(*out, dtype);
      dtype = out->scalar_type();
    }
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

  // aten calls its copy_ directly for some inputs, so a memcpy of foreign memory could hide in any call.
  Route route() const {
    if (!is_copyable(dtype) || dtype == at::kFloat8_e8m0fnu) return Reason::kDtype;  // one of aten's paths lacks it
    for (const Tensor& tensor : tensors) {
      if (const Obstacle obstacle = kernel_obstacle(tensor, tensor)) return obstacle;
      if (!casting_between(tensor.scalar_type(), dtype)) return Reason::kDtype;
      if (is_foreign(tensor)) return Reason::kForeignMemory;
    }
    return {};
  }

  // Each input that has elements, with its place in `out`.
  std::vector<Transfer> transfers(at::TensorList inputs, const Tensor& out) const {
    std::vector<Transfer> transfers;
    transfers.reserve(inputs.size());
    int64_t offset = out.storage_offset();
    for (const Tensor& input : inputs) {
      if (input.numel() == 0) continue;
      transfers.push_back({{out, input.sizes(), out.strides(), offset}, input});
      offset += input.size(dim) * out.stride(dim);
    }
    return transfers;
  }

  Tensor run() const {
    Tensor result = allocate(sizes, dtype, tensors[0].device(), format);
    transfer_disjoint(transfers(tensors, result));
    return result;
  }
};

struct CatOut : Cat {
  using Aten = at::_ops::cat_out;
  Tensor& out;
  bool resizes;

  CatOut(at::TensorList tensors, int64_t dim, Tensor& out)
      : Cat(tensors, dim, &out), out(out), resizes(out.sizes() != at::IntArrayRef(sizes)) {
    check_out(out, sizes, tensors[0].device());
    if (resizes) return;
    for (const Tensor& tensor : tensors) at::assert_no_overlap(out, tensor);
  }

  bool shares_storage(const Tensor& tensor) const { return out.storage().is_alias_of(tensor.storage()); }

  Route route() const {
    // aten looks for overlap only after it has resized.
    if (resizes && std::ranges::any_of(tensors, [&](const Tensor& t) { return shares_storage(t); })) {
      return Reason::kInvalid;
    }
    if (const Obstacle obstacle = kernel_obstacle(out, out)) return obstacle;
    return is_foreign(out) ? Reason::kForeignMemory : Cat::route();
  }

  Tensor& run() const {
    if (resizes) return resize_and_run();
    std::vector<Transfer> pieces;
    std::deque<Tensor> snapshots;
    pieces.reserve(tensors.size());
    for (const Transfer& piece : transfers(tensors, out)) {
      if (!may_overlap(out, piece.src)) {
        pieces.push_back(piece);
      } else if (overlap_of(piece.dst, piece.src) != Overlap::kSameData) {
        pieces.push_back({piece.dst, snapshots.emplace_back(snapshot(piece.src))});
      }
    }
    transfer_disjoint(pieces);
    return out;
  }

  Tensor& resize_and_run() const {
    std::vector<Tensor> inputs;
    for (const Tensor& tensor : tensors) {
      // An input may be `out` itself, whose sizes are about to change.
      if (tensor.numel() != 0) inputs.push_back(shares_storage(tensor) ? snapshot(tensor) : tensor);
    }
    resize_out(out, sizes);
    out.unsafeGetTensorImpl()->empty_tensor_restride(format);
    transfer_disjoint(transfers(inputs, out));
    return out;
  }
};

const Served<Cat, CatOut> served;

}  // namespace

Tensor cat(at::TensorList tensors, int64_t dim) { return Cat(tensors, dim).run(); }
Tensor& cat_out(at::TensorList tensors, int64_t dim, Tensor& out) { return CatOut(tensors, dim, out).run(); }

}  // namespace gemscopy::ops::kernel
