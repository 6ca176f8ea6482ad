// Backward and forward derivatives. Formulas call our own ops, so they run on our kernels and can be
// differentiated again. A call that needs no gradient pays for two flag tests per input.
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/real.h>
#include <ATen/ops/zeros.h>
#include <gemscopy/gemscopy.h>
#include <torch/csrc/autograd/functions/basic_ops.h>
#include <torch/csrc/autograd/functions/tensor.h>
#include <torch/csrc/autograd/generated/Functions.h>
#include <torch/library.h>

#include "ops/backward_node.h"
#include "ops/checks.h"
#include "ops/dispatch.h"

namespace gemscopy::ops {
namespace {

using at::Tensor;
using at::TensorList;
using c10::DispatchKeySet;
using c10::SymIntArrayRef;
using kernel::OptionalSymInt;
using torch::autograd::isDifferentiableType;
using torch::autograd::NotImplemented;
namespace aten = torch::autograd::generated;

template <class Op, class... Args>
decltype(auto) below_autograd(DispatchKeySet keys, Args&&... args) {
  const at::AutoDispatchBelowAutograd guard;
  return Op::handle().redispatch(keys & c10::after_autograd_keyset, std::forward<Args>(args)...);
}

const Tensor& tangent(const Tensor& tensor) { return tensor._fw_grad(/*level=*/0); }

void set_tangent(const Tensor& tensor, const Tensor& value, bool in_place = false) {
  tensor._set_fw_grad(value, /*level=*/0, in_place);
}

bool needs_grad(TensorList inputs) {
  return std::ranges::any_of(inputs, &Tensor::requires_grad) && at::GradMode::is_enabled();
}

bool has_tangent(TensorList inputs) {
  return std::ranges::any_of(inputs, [](const Tensor& input) { return tangent(input).defined(); });
}

Tensor zeros(SymIntArrayRef sizes, const at::TensorOptions& options) {
  return at::zeros({}, options).expand_symint(sizes);
}

Tensor real_unless_complex(const Tensor& grad, const at::TensorOptions& wanted) {
  return grad.is_complex() && !c10::isComplexType(wanted.dtype().toScalarType()) ? at::real(grad) : grad;
}

Tensor converted(const Tensor& grad, const at::TensorOptions& wanted) {
  const Tensor source = real_unless_complex(grad, wanted);
  if (source.layout() != at::kStrided || (source.dtype() == wanted.dtype() && source.device() == wanted.device())) {
    return source.to(wanted);
  }
  Tensor result = source.new_empty_symint(source.sym_sizes(), wanted);
  return copy_(result, source);
}

struct ZeroBackward final : Backward<aten::ZeroBackward0> {
  variable_list apply(variable_list&& grads) override {
    return {grads[0].defined() ? gemscopy::zero(grads[0]) : Tensor()};
  }
};

// The engine sums the source's gradient over the broadcast dimensions.
struct CopyBackward final : Backward<torch::autograd::CopyBackwards> {
  std::string name() const override { return "torch::autograd::CopyBackwards"; }

  variable_list apply(variable_list&& grads) override {
    if (!grads[0].defined()) return variable_list(2);
    return {task_should_compute_output(0) ? gemscopy::zero(grads[0]) : Tensor(),
            task_should_compute_output(1) ? converted(grads[0], src_options) : Tensor()};
  }
};

void refuse_tangents(TensorList inputs, const char* name) {
  TORCH_CHECK_NOT_IMPLEMENTED(!has_tangent(inputs), "Trying to use forward AD with ", name,
                              " that does not support it.");
}

// The ops that are linear in their one input: clone and lift_fresh_copy.
template <class Op, class... Args>
Tensor same_values(DispatchKeySet keys, const Tensor& self, Args... args) {
  Tensor result = below_autograd<Op>(keys, self, args...);
  if (needs_grad(self)) set_history(result, backward_of<aten::CloneBackward0>(self));
  if (has_tangent(self)) set_tangent(result, Op::handle().call(tangent(self), args...));
  return result;
}

// zero and fill.
template <class Op, class... Args>
Tensor constant(DispatchKeySet keys, const Tensor& self, Args... args) {
  Tensor result = below_autograd<Op>(keys, self, args...);
  if (needs_grad(self)) set_history(result, backward_of<ZeroBackward>(self));
  if (has_tangent(self)) set_tangent(result, gemscopy::zero(tangent(self)));
  return result;
}

// zero_ and fill_.
template <class Op, class... Args>
Tensor& constant_in_place(DispatchKeySet keys, Tensor& self, Args... args) {
  NodePointer node;
  if (needs_grad(self)) {
    torch::autograd::check_inplace(self, true);
    node = backward_of<ZeroBackward>(self);
  }
  below_autograd<Op>(keys, self, args...);
  if (node) rebase_history(self, std::move(node));
  if (Tensor own = tangent(self); own.defined()) gemscopy::zero_(own);
  return self;
}

void copy_tangent(const Tensor& self, const Tensor& src) {
  Tensor own = tangent(self);
  if (!own.defined()) {
    own = tangent(src).new_empty_symint(self.sym_sizes(), self.options());
    set_tangent(self, copy_(own, tangent(src)), /*in_place=*/true);
  } else if (has_tangent(src)) {
    copy_(own, tangent(src));
  } else {
    gemscopy::zero_(own);
  }
}

Tensor& copy_in_place(DispatchKeySet keys, Tensor& self, const Tensor& src, bool non_blocking) {
  const bool differentiable = isDifferentiableType(self.scalar_type());
  NodePointer node;
  if (differentiable && (needs_grad(self) || needs_grad(src))) {
    torch::autograd::check_inplace(self, true);
    const auto backward = backward_of<CopyBackward>({self, src});
    backward->src_options = src.options();
    node = backward;
  }
  below_autograd<CopyInPlace>(keys, self, src, non_blocking);
  if (node) rebase_history(self, std::move(node));
  if (differentiable && (has_tangent(self) || has_tangent(src))) copy_tangent(self, src);
  return self;
}

void foreach_copy(DispatchKeySet keys, TensorList self, TensorList src, bool non_blocking) {
  if (!needs_grad(self) && !needs_grad(src) && !has_tangent(self) && !has_tangent(src)) {
    return below_autograd<ForeachCopy>(keys, self, src, non_blocking);
  }
  check_same_length(self, src);
  for (size_t i = 0; i < self.size(); ++i) {
    check_broadcast(self[i], src[i]);
    torch::autograd::check_inplace(self[i], self[i].requires_grad() || src[i].requires_grad());
  }
  for (size_t i = 0; i < self.size(); ++i) {
    Tensor dst = self[i];
    copy_(dst, src[i], non_blocking);
  }
}

Tensor functional_copy(DispatchKeySet keys, const Tensor& self, const Tensor& src, bool non_blocking) {
  refuse_tangents(self, "gemscopy::copy");
  refuse_tangents(src, "gemscopy::copy");
  Tensor result = below_autograd<Copy>(keys, self, src, non_blocking);
  if (isDifferentiableType(result.scalar_type()) && (needs_grad(self) || needs_grad(src))) {
    set_history(result, backward_of<NotImplemented>({self, src}, "gemscopy::copy"));
  }
  return result;
}

// Whether a checked view reads distinct elements of a dense input, so that its gradient needs no sum.
bool picks_distinct_elements(const Tensor& self, SymIntArrayRef size, SymIntArrayRef stride,
                             const c10::SymInt& offset) {
  const auto sizes = c10::asIntArrayRefSlowOpt(size), strides = c10::asIntArrayRefSlowOpt(stride);
  if (!sizes || !strides || offset.is_symbolic() || self.unsafeGetTensorImpl()->has_symbolic_sizes_strides() ||
      self.layout() != at::kStrided || !self.is_non_overlapping_and_dense()) {
    return false;
  }
  c10::SmallVector<std::pair<int64_t, int64_t>> dims;
  for (size_t i = 0; i < sizes->size(); ++i) {
    if ((*sizes)[i] == 0) return false;
    if ((*sizes)[i] > 1) dims.emplace_back((*strides)[i], (*sizes)[i]);
  }
  std::ranges::sort(dims);
  int64_t last = 0;
  for (const auto& [step, count] : dims) {
    if (step <= last) return false;
    last += step * (count - 1);
  }
  const int64_t start = offset.expect_int() - self.storage_offset();
  return start >= 0 && start + last < self.numel();
}

struct PickBackward final : Backward<aten::AsStridedBackward0_copy> {
  variable_list apply(variable_list&& grads) override {
    if (!grads[0].defined()) return variable_list(1);
    Tensor result = grads[0].new_empty_strided(self_geometry.sizes(), self_geometry.strides());
    const c10::SymInt start = storage_offset ? *storage_offset - self_geometry.storage_offset() : 0;
    Tensor read = gemscopy::zero_(result).as_strided_symint(size, stride, start);
    copy_(read, grads[0]);
    return {result};
  }
};

template <class Node>
NodePointer as_strided_backward(const Tensor& self, SymIntArrayRef size, SymIntArrayRef stride,
                                const OptionalSymInt& offset) {
  const auto node = backward_of<Node>(self);
  node->self_geometry = at::TensorGeometry(self);
  node->size = size.vec();
  node->stride = stride.vec();
  node->storage_offset = offset;
  return node;
}

Tensor strided_copy(DispatchKeySet keys, const Tensor& self, SymIntArrayRef size, SymIntArrayRef stride,
                    OptionalSymInt offset) {
  // The strides address the resolved clone, so the derivative must know of it.
  if (self.is_conj() || self.is_neg()) return ops::as_strided_copy_symint(gemscopy::clone(self), size, stride, offset);
  Tensor result = below_autograd<AsStridedCopy>(keys, self, size, stride, offset);
  if (needs_grad(self)) {
    // Sums are arithmetic, which is aten's work.
    const bool needs_sums = !picks_distinct_elements(self, size, stride, offset.value_or(self.sym_storage_offset()));
    const auto backward =
        needs_sums ? as_strided_backward<aten::AsStridedBackward0_copy> : as_strided_backward<PickBackward>;
    set_history(result, backward(self, size, stride, offset));
  }
  if (has_tangent(self)) set_tangent(result, ops::as_strided_copy_symint(tangent(self), size, stride, offset));
  return result;
}

// An out= form has no derivative. As in aten, an input may still require one, and then backward raises.
template <class Op, class Signature = typename Op::Signature>
struct OutForm;

template <class Op, class... Args>
struct OutForm<Op, Tensor&(const Tensor&, Args...)> {
  static Tensor& run(DispatchKeySet keys, const Tensor& self, Args... args) {
    Tensor& out = std::get<sizeof...(Args) - 1>(std::tie(args...));
    if (needs_grad(out)) torch::autograd::throw_error_out_requires_grad(Op::name);
    refuse_tangents(self, Op::name);
    refuse_tangents(out, Op::name);
    if (needs_grad(self)) torch::autograd::check_inplace(out, true);
    below_autograd<Op>(keys, self, args...);
    if (needs_grad(self)) rebase_history(out, backward_of<NotImplemented>({out, self}, Op::name));
    return out;
  }
};

struct SplitBackward final : Backward<aten::SplitWithSizesBackward0_copy> {
  variable_list apply(variable_list&& grads) override {
    if (std::ranges::none_of(grads, &Tensor::defined)) return variable_list(1);
    std::vector<c10::SymInt> sizes = self_sym_sizes;
    for (size_t i = 0; i < grads.size(); ++i) {
      sizes[c10::maybe_wrap_dim(dim, sizes.size())] = split_sizes[i];
      if (!grads[i].defined()) grads[i] = zeros(sizes, self_options);
    }
    return {gemscopy::cat(grads, dim)};
  }
};

std::vector<Tensor> split(DispatchKeySet keys, const Tensor& self, SymIntArrayRef split_sizes, int64_t dim) {
  std::vector<Tensor> pieces = below_autograd<Split>(keys, self, split_sizes, dim);
  if (needs_grad(self)) {
    const auto node = backward_of<SplitBackward>(self);
    node->dim = dim;
    node->self_options = self.options();
    node->self_sym_sizes = self.sym_sizes().vec();
    node->split_sizes = split_sizes.vec();
    set_history(pieces, node);
  }
  if (has_tangent(self)) {
    const std::vector<Tensor> tangents = ops::split_symint(tangent(self), split_sizes, dim);
    for (size_t i = 0; i < pieces.size(); ++i) set_tangent(pieces[i], tangents[i]);
  }
  return pieces;
}

// As aten's, this leaves no history. But a transform would take that for a derivative of zero.
void split_out(DispatchKeySet keys, const Tensor& self, SymIntArrayRef split_sizes, int64_t dim, TensorList out) {
  refuse_tangents(self, SplitOut::name);
  refuse_tangents(out, SplitOut::name);
  const auto is_tracked = [](const Tensor& tensor) {
    return needs_grad(tensor) && tensor.key_set().has(c10::DispatchKey::FuncTorchGradWrapper);
  };
  if (is_tracked(self) || std::ranges::any_of(out, is_tracked)) {
    torch::autograd::throw_error_out_requires_grad("split_with_sizes_copy");
  }
  below_autograd<SplitOut>(keys, self, split_sizes, dim, out);
}

struct CatBackward final : Backward<aten::CatBackward0> {
  variable_list apply(variable_list&& grads) override {
    const Tensor& grad = grads[0];
    variable_list pieces(tensors_size_);
    c10::SymInt start = 0;
    for (size_t i = 0; grad.defined() && i < pieces.size(); ++i) {
      const std::vector<c10::SymInt>& sizes = tensors_args_sizes_symint[i];
      const at::TensorOptions options = grad.options().dtype(tensors_args_scalartypes[i]);
      if (sizes.size() == 1 && TORCH_GUARD_OR_FALSE(sizes[0].sym_eq(0))) {
        if (task_should_compute_output(i)) pieces[i] = zeros(sizes, options);
        continue;
      }
      const c10::SymInt& length = sizes[c10::maybe_wrap_dim(dim, grad.dim())];
      if (task_should_compute_output(i)) pieces[i] = converted(grad.narrow_symint(dim, start, length), options);
      start += length;
    }
    return pieces;
  }
};

Tensor cat(DispatchKeySet keys, TensorList tensors, int64_t dim) {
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
    for (const Tensor& input : tensors)
      tangents.push_back(has_tangent(input) ? tangent(input) : zeros(input.sym_sizes(), input.options()));
    set_tangent(result, gemscopy::cat(tangents, dim));
  }
  return result;
}

Tensor& cat_out(DispatchKeySet keys, TensorList tensors, int64_t dim, Tensor& out) {
  if (needs_grad(tensors) || needs_grad(out)) torch::autograd::throw_error_out_requires_grad("cat");
  refuse_tangents(tensors, CatOut::name);
  refuse_tangents(out, CatOut::name);
  return below_autograd<CatOut>(keys, tensors, dim, out);
}

}  // namespace

TORCH_LIBRARY_IMPL(gemscopy, Autograd, m) {
  m.impl(AsStridedCopy::name, TORCH_FN(strided_copy));
  m.impl(AsStridedCopyOut::name, TORCH_FN(OutForm<AsStridedCopyOut>::run));
  m.impl(CopyInPlace::name, TORCH_FN(copy_in_place));
  m.impl(Copy::name, TORCH_FN(functional_copy));
  m.impl(ForeachCopy::name, TORCH_FN(foreach_copy));
  m.impl(Clone::name, TORCH_FN((same_values<Clone, std::optional<at::MemoryFormat>>)));
  m.impl(LiftFreshCopy::name, TORCH_FN(same_values<LiftFreshCopy>));
  m.impl(LiftFreshCopyOut::name, TORCH_FN(OutForm<LiftFreshCopyOut>::run));
  m.impl(Zero::name, TORCH_FN(constant<Zero>));
  m.impl(ZeroOut::name, TORCH_FN(OutForm<ZeroOut>::run));
  m.impl(ZeroInPlace::name, TORCH_FN(constant_in_place<ZeroInPlace>));
  m.impl(Fill::name, TORCH_FN((constant<Fill, const at::Scalar&>)));
  m.impl(FillInPlace::name, TORCH_FN((constant_in_place<FillInPlace, const at::Scalar&>)));
  m.impl(Split::name, TORCH_FN(split));
  m.impl(SplitOut::name, TORCH_FN(split_out));
  m.impl(Cat::name, TORCH_FN(cat));
  m.impl(CatOut::name, TORCH_FN(cat_out));
}

}  // namespace gemscopy::ops
