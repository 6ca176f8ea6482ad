// as_strided_copy and its out form.
#include <ATen/ops/as_strided_copy.h>

#include "layout/bounds.h"
#include "ops/common/derivatives.h"
#include "ops/common/out.h"

namespace gemscopy::ops {
namespace {

using OptionalSymInt = std::optional<c10::SymInt>;

// As in aten, the strides of a conj or neg input address its resolved, compact clone.
Tensor resolved(const Tensor& self) {
  if (!self.is_conj() && !self.is_neg()) return self;
  Tensor clone = allocate_like(self);
  transfer(clone, self);
  return clone;
}

Operand strided_view(const Tensor& self, SymIntArrayRef sym_size, SymIntArrayRef sym_stride,
                     const OptionalSymInt& sym_offset) {
  const at::IntArrayRef size = C10_AS_INTARRAYREF_SLOW(sym_size), stride = C10_AS_INTARRAYREF_SLOW(sym_stride);
  const int64_t offset = sym_offset ? sym_offset->expect_int() : self.storage_offset();
  const char* fault = layout::view_fault({size.data(), size.size()}, {stride.data(), stride.size()}, offset,
                                         self.itemsize(), self.storage().nbytes());
  TORCH_CHECK(fault == nullptr, "gemscopy.as_strided_copy: size ", size, ", stride ", stride, " and storage_offset ",
              offset, " ", fault, " (the storage holds ", self.storage().nbytes() / self.itemsize(), " elements)");
  return {self, size, stride, offset};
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
    gemscopy::copy_(read, grads[0]);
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

struct AsStridedCopy {
  using Aten = at::_ops::as_strided_copy;
  static constexpr char kSchema[] =
      "as_strided_copy(Tensor self, SymInt[] size, SymInt[] stride, SymInt? storage_offset=None) -> Tensor";
  Tensor source;
  Operand view;

  AsStridedCopy(const Tensor& self, SymIntArrayRef size, SymIntArrayRef stride, const OptionalSymInt& offset)
      : source(resolved(self)), view(strided_view(source, size, stride, offset)) {}

  Tensor run() const {
    Tensor result = allocate(view.sizes, source.scalar_type(), source.device());
    transfer(result, view);
    return result;
  }

  static Tensor derivative(DispatchKeySet keys, const Tensor& self, SymIntArrayRef size, SymIntArrayRef stride,
                           OptionalSymInt offset) {
    // The strides address the resolved clone, so the derivative must know of it.
    if (self.is_conj() || self.is_neg()) {
      return handle<AsStridedCopy>().call(gemscopy::clone(self), size, stride, offset);
    }
    Tensor result = below_autograd<AsStridedCopy>(keys, self, size, stride, offset);
    if (needs_grad(self)) {
      // Sums are arithmetic, which is aten's work.
      const bool needs_sums = !picks_distinct_elements(self, size, stride, offset.value_or(self.sym_storage_offset()));
      const auto backward =
          needs_sums ? as_strided_backward<aten::AsStridedBackward0_copy> : as_strided_backward<PickBackward>;
      set_history(result, backward(self, size, stride, offset));
    }
    if (has_tangent(self)) set_tangent(result, handle<AsStridedCopy>().call(tangent(self), size, stride, offset));
    return result;
  }

  // Inductor may materialise only the slice that an op is given, and this op can read the rest of the storage.
  static Tensor functional(const Tensor& self, SymIntArrayRef size, SymIntArrayRef stride, OptionalSymInt offset) {
    count_fallback(Reason::kCompiler);
    return at::as_strided_copy_symint(self, size, stride, std::move(offset));
  }

  // The older vmap would run aten's as_strided_copy on each example, and take every offset from the first one's start.
  static Tensor older_batched(const Tensor& self, SymIntArrayRef size, SymIntArrayRef stride, OptionalSymInt offset) {
    count_fallback(Reason::kVmap);
    return self.as_strided_symint(size, stride, std::move(offset)).clone(at::MemoryFormat::Contiguous);
  }
};

struct AsStridedCopyOut {
  using Aten = at::_ops::as_strided_copy_out;
  static constexpr char kSchema[] =
      "as_strided_copy.out(Tensor self, SymInt[] size, SymInt[] stride, SymInt? storage_offset=None, *, "
      "Tensor(a!) out) -> Tensor(a!)";
  c10::SymDimVector own_size, own_stride;  // a C++ caller may pass out's, which a resize would overwrite
  AsStridedCopy copy;
  Tensor& out;

  AsStridedCopyOut(const Tensor& self, SymIntArrayRef size, SymIntArrayRef stride, const OptionalSymInt& offset,
                   Tensor& out)
      : own_size(size), own_stride(stride), copy(self, own_size, own_stride, offset), out(out) {}

  Tensor& run() const {
    transfer(prepare_out(out, copy.view), copy.view);
    return out;
  }

  static Tensor& derivative(DispatchKeySet keys, const Tensor& self, SymIntArrayRef size, SymIntArrayRef stride,
                            OptionalSymInt offset, Tensor& out) {
    return derivative_of_out_form<AsStridedCopyOut>(keys, out, self, size, stride, offset);
  }

  static Tensor& functional(const Tensor& self, SymIntArrayRef size, SymIntArrayRef stride, OptionalSymInt offset,
                            Tensor& out) {
    return assign_out(out, AsStridedCopy::functional(self, size, stride, std::move(offset)));
  }
};

GEMSCOPY_OPS(AsStridedCopy, AsStridedCopyOut);

}  // namespace
}  // namespace gemscopy::ops

namespace gemscopy {

using namespace ops;

Tensor as_strided_copy(const Tensor& self, at::IntArrayRef size, at::IntArrayRef stride,
                       std::optional<int64_t> storage_offset) {
  return handle<AsStridedCopy>().call(self, c10::fromIntArrayRefSlow(size), c10::fromIntArrayRefSlow(stride),
                                      storage_offset);
}

Tensor& as_strided_copy_out(Tensor& out, const Tensor& self, at::IntArrayRef size, at::IntArrayRef stride,
                            std::optional<int64_t> storage_offset) {
  return handle<AsStridedCopyOut>().call(self, c10::fromIntArrayRefSlow(size), c10::fromIntArrayRefSlow(stride),
                                         storage_offset, out);
}

}  // namespace gemscopy
