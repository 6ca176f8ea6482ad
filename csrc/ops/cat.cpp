// cat, its out form, and stack.
#include <ATen/MemoryOverlap.h>
#include <ATen/ops/_unsafe_view.h>
#include <ATen/ops/cat_ops.h>
#include <c10/core/WrapDimMinimal.h>

#include <deque>

#include "engine/jobs/concat.h"
#include "engine/jobs/copy.h"
#include "engine/tensors/same_kind.h"
#include "layout/overlap.h"
#include "ops/common/derivatives.h"
#include "ops/common/out.h"

namespace gemscopy::ops {
namespace {

constexpr auto kContiguous = at::MemoryFormat::Contiguous;

// For historical reasons, a tensor of size [0] may stand among tensors of any shape.
bool is_skipped(const Tensor& tensor) { return tensor.dim() == 1 && tensor.numel() == 0; }

void check_cast_to_out(const Tensor& out, at::ScalarType dtype) {
  TORCH_CHECK_TYPE(c10::canCast(dtype, out.scalar_type()), "gemscopy: the result's dtype ", dtype,
                   " cannot be cast to out's dtype ", out.scalar_type());
}

// The result of a checked cat.
struct CheckedCat {
  TensorList tensors;
  at::DimVector sizes{0};
  int64_t dim = 0;
  at::ScalarType dtype;
  at::MemoryFormat format;
  bool are_of_one_kind;

  // The checks are in aten's order, so that a call with two faults raises the same type.
  CheckedCat(TensorList tensors, int64_t given_dim, const Tensor* out = nullptr) : tensors(tensors) {
    TORCH_CHECK_VALUE(!tensors.empty(), "gemscopy.cat: tensors must not be empty, but got []");
    are_of_one_kind = !copy_obstacle(tensors[0], tensors[0]) && std::ranges::all_of(tensors, SameKindAs(tensors[0]));
    for (size_t i = 0; i < tensors.size(); ++i) {
      TORCH_CHECK(tensors[i].dim() > 0, "gemscopy.cat: tensors[", i, "] has size [], and cannot be concatenated");
      TORCH_CHECK(are_of_one_kind || tensors[i].device() == tensors[0].device(), "gemscopy.cat: tensors[", i,
                  "] is on ", tensors[i].device(), ", but tensors[0] is on ", tensors[0].device());
    }
    const Tensor* first = std::ranges::find_if_not(tensors, is_skipped);
    if (first != tensors.end()) dim = c10::maybe_wrap_dim(given_dim, first->dim());
    dtype = tensors[0].scalar_type();
    format = tensors[0].suggest_memory_format();
    for (const Tensor& tensor : tensors) {
      if (are_of_one_kind && format == kContiguous) break;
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
      TORCH_CHECK(!__builtin_add_overflow(sizes[dim], next->sizes()[dim], &sizes[dim]), "gemscopy.cat: dim ", dim,
                  " of the result overflows 64 bits");
    }
  }

  bool fits(at::IntArrayRef other) const {
    if (other.size() != sizes.size()) return false;
    for (int64_t d = 0; d < std::ssize(other); ++d) {
      if (other[d] != sizes[d] && d != dim) return false;
    }
    return true;
  }

  // aten calls its copy_ directly for some inputs, so a memcpy of foreign memory could hide in any call.
  Route route() const {
    if (!is_copyable(dtype) || dtype == at::kFloat8_e8m0fnu) return Reason::kDtype;  // one of aten's paths lacks it
    for (const Tensor& tensor : are_of_one_kind ? tensors.slice(0, 1) : tensors) {
      if (const Obstacle obstacle = kernel_obstacle(tensor, tensor)) return obstacle;
      if (!cast_between(tensor.scalar_type(), dtype)) return Reason::kDtype;
      if (is_foreign(tensor)) return Reason::kForeignMemory;
    }
    return {};
  }

  // `out` shares no byte with an input.
  void write(const Tensor& out) const {
    if (out.numel() == 0) return;
    if (are_of_one_kind && !copy_obstacle(out, tensors[0]) && !attempt([&] { run_concat(out, dim, tensors); })) return;
    transfer_disjoint(transfers(tensors, out));
  }

  // Each input that has elements, with its place in `out`.
  std::vector<Transfer> transfers(TensorList inputs, const Tensor& out) const {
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
};

struct CatBackward final : Backward<aten::CatBackward0> {
  variable_list apply(variable_list&& grads) override {
    const Tensor& grad = grads[0];
    variable_list pieces(tensors_size_);
    c10::SymInt start = 0;
    for (size_t i = 0; grad.defined() && i < pieces.size(); ++i) {
      const std::vector<c10::SymInt>& sizes = tensors_args_sizes_symint[i];
      const at::TensorOptions options = grad.options().dtype(tensors_args_scalartypes[i]);
      if (sizes.size() == 1 && TORCH_GUARD_OR_FALSE(sizes[0].sym_eq(0))) {
        if (task_should_compute_output(i)) pieces[i] = expanded_zeros(sizes, options);
        continue;
      }
      const c10::SymInt& length = sizes[c10::maybe_wrap_dim(dim, grad.dim())];
      if (task_should_compute_output(i)) pieces[i] = converted(grad.narrow_symint(dim, start, length), options);
      start += length;
    }
    return pieces;
  }
};

struct Cat : CheckedCat {
  using Aten = at::_ops::cat;
  static constexpr char kSchema[] = "cat(Tensor[] tensors, int dim=0) -> Tensor";
  using CheckedCat::CheckedCat;

  Tensor run() const {
    Tensor result = allocate(sizes, dtype, tensors[0].device(), format);
    write(result);
    return result;
  }

  static Tensor derivative(DispatchKeySet keys, TensorList tensors, int64_t dim) {
    Tensor result = below_autograd<Cat>(keys, tensors, dim);
    if (needs_grad(tensors)) {
      const auto node = backward_of<CatBackward>(tensors);
      node->dim = dim;
      node->tensors_size_ = tensors.size();
      for (const Tensor& input : tensors) {
        node->tensors_args_scalartypes.push_back(input.scalar_type());
        node->tensors_args_sizes_symint.push_back(input.sym_sizes().vec());
      }
      set_history(result, node);
    }
    if (has_tangent(tensors)) {
      std::vector<Tensor> tangents;
      for (const Tensor& input : tensors) {
        tangents.push_back(has_tangent(input) ? tangent(input) : expanded_zeros(input.sym_sizes(), input.options()));
      }
      set_tangent(result, gemscopy::cat(tangents, dim));
    }
    return result;
  }
};

struct CatOut : CheckedCat {
  using Aten = at::_ops::cat_out;
  static constexpr char kSchema[] = "cat.out(Tensor[] tensors, int dim=0, *, Tensor(a!) out) -> Tensor(a!)";
  Tensor& out;
  bool resizes, shares_any;

  CatOut(TensorList tensors, int64_t dim, Tensor& out)
      : CheckedCat(tensors, dim, &out), out(out), resizes(out.sizes() != at::IntArrayRef(sizes)) {
    check_out(out, sizes, tensors[0].device());
    shares_any = std::ranges::any_of(tensors, [&](const Tensor& tensor) { return shares_storage(tensor); });
    if (resizes || !shares_any) return;
    for (const Tensor& tensor : tensors) {
      if (shares_storage(tensor)) at::assert_no_overlap(out, tensor);
    }
  }

  bool shares_storage(const Tensor& tensor) const { return &storage_of(out) == &storage_of(tensor); }

  Route route() const {
    // aten looks for overlap only after it has resized.
    if (resizes && shares_any) return Reason::kInvalid;
    if (const Obstacle obstacle = kernel_obstacle(out, out)) return obstacle;
    return is_foreign(out) ? Reason::kForeignMemory : CheckedCat::route();
  }

  Tensor& run() const {
    if (are_of_one_kind && !shares_any && SameKindAs(out)(out)) {
      if (resizes) resize();
      write(out);
      return out;
    }
    if (resizes) return resize_and_run();
    if (out.numel() == 0) return out;
    const std::vector<Transfer> pieces = transfers(tensors, out);
    const layout::View whole = Operand(out).to_write();
    const auto is_in_out = [&](const Transfer& piece) { return layout::may_overlap(whole, piece.src.to_read()); };
    if (std::ranges::none_of(pieces, is_in_out)) {
      transfer_disjoint(pieces);
      return out;
    }
    std::vector<Transfer> untangled;
    std::deque<Tensor> snapshots;
    for (const Transfer& piece : pieces) {
      if (!is_in_out(piece)) {
        untangled.push_back(piece);
      } else if (CopyBuilder{piece.dst, piece.src, piece.dst.to_write(), piece.src.to_read()}.overlap !=
                 CopyBuilder::kSameData) {
        untangled.push_back({piece.dst, snapshots.emplace_back(snapshot(piece.src))});
      }
    }
    transfer_disjoint(untangled);
    return out;
  }

  void resize() const {
    resize_out(out, sizes);
    out.unsafeGetTensorImpl()->empty_tensor_restride(format);
  }

  Tensor& resize_and_run() const {
    std::vector<Tensor> inputs;
    for (const Tensor& tensor : tensors) {
      // An input may be `out` itself, whose sizes are about to change.
      if (tensor.numel() != 0) inputs.push_back(shares_storage(tensor) ? snapshot(tensor) : tensor);
    }
    resize();
    transfer_disjoint(transfers(inputs, out));
    return out;
  }

  static Tensor& derivative(DispatchKeySet keys, TensorList tensors, int64_t dim, Tensor& out) {
    if (needs_grad(tensors) || needs_grad(out)) torch::autograd::throw_error_out_requires_grad("cat");
    refuse_tangents(tensors, "cat.out");
    refuse_tangents(out, "cat.out");
    return below_autograd<CatOut>(keys, tensors, dim, out);
  }

  static Tensor& functional(TensorList tensors, int64_t dim, Tensor& out) {
    const Tensor result = gemscopy::cat(tensors, dim);
    check_cast_to_out(out, result.scalar_type());
    return assign_out(out, result.to(out.scalar_type()));
  }
};

struct Stack {
  static constexpr char kSchema[] = "stack(Tensor[] tensors, int dim=0) -> Tensor";

  // Goes through cat as aten's does, so that the result's strides are the same.
  static Tensor compose(TensorList tensors, int64_t dim) {
    TORCH_CHECK(!tensors.empty(), "gemscopy.stack: tensors must not be empty, but got []");
    const SymIntArrayRef sizes = tensors[0].sym_sizes();
    dim = c10::maybe_wrap_dim(dim, tensors[0].dim() + 1);
    for (size_t i = 1; i < tensors.size(); ++i) {
      TORCH_CHECK(tensors[i].sym_sizes() == sizes, "gemscopy.stack: tensors[", i, "] has size ", tensors[i].sym_sizes(),
                  ", but tensors[0] has size ", sizes);
    }
    if (dim < tensors[0].dim() && !tensors[0].is_sparse()) {
      c10::SymDimVector stacked(sizes);
      stacked.insert(stacked.begin() + dim, c10::SymInt(static_cast<int64_t>(tensors.size())));
      return at::_unsafe_view_symint(gemscopy::cat(tensors, dim), stacked);
    }
    std::vector<Tensor> slices;
    for (const Tensor& tensor : tensors) slices.push_back(tensor.unsqueeze(dim));
    return gemscopy::cat(slices, dim);
  }
};

GEMSCOPY_OPS(Cat, CatOut, Stack);

}  // namespace
}  // namespace gemscopy::ops

namespace gemscopy {

using namespace ops;

Tensor cat(TensorList tensors, int64_t dim) { return handle<Cat>().call(tensors, dim); }
Tensor& cat_out(Tensor& out, TensorList tensors, int64_t dim) { return handle<CatOut>().call(tensors, dim, out); }
Tensor stack(TensorList tensors, int64_t dim) { return handle<Stack>().call(tensors, dim); }

}  // namespace gemscopy
