// What the ops become under functionalization (torch.compile and export), torch.jit.trace and torch.vmap.
#include <ATen/core/grad_mode.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/as_strided_copy.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/zeros_like.h>
#include <gemscopy/gemscopy.h>
#include <torch/library.h>

#include "ops/checks.h"
#include "ops/forward.h"

namespace gemscopy::ops {
namespace {

using at::Tensor;
using at::TensorList;
using c10::SymIntArrayRef;
using kernel::OptionalSymInt;

// Note [Functional twins]
// A mutating op computes its result with its functional twin, then hands that to aten's copy_, which
// functionalization records as a write without moving data.
Tensor& assign(Tensor& target, const Tensor& result) { return target.copy_(result); }

Tensor& assign_out(Tensor& out, const Tensor& result) {
  check_out_dtype(out, result.scalar_type());
  at::native::resize_output_symint(out, result.sym_sizes());
  return assign(out, result);
}

// The twin gets a blank, since `copy` of a view would copy its whole storage.
Tensor& copy_by_twin(Tensor& self, const Tensor& src, bool non_blocking) {
  return assign(self, gemscopy::copy(at::empty_like(self), src, non_blocking));
}

Tensor& zero_by_twin(Tensor& self) { return assign(self, gemscopy::zero(self)); }
Tensor& fill_by_twin(Tensor& self, const at::Scalar& value) { return assign(self, gemscopy::fill(self, value)); }
Tensor& zero_out_by_twin(const Tensor& self, Tensor& out) { return assign_out(out, gemscopy::zero(self)); }
Tensor& lift_out_by_twin(const Tensor& self, Tensor& out) { return assign_out(out, gemscopy::lift_fresh_copy(self)); }

Tensor& cat_out_by_twin(TensorList tensors, int64_t dim, Tensor& out) {
  const Tensor result = gemscopy::cat(tensors, dim);
  check_cast_to_out(out, result.scalar_type());
  return assign_out(out, result.to(out.scalar_type()));
}

// Inductor may materialise only the slice that an op is given, and this op can read the rest of the storage.
Tensor strided_copy_by_aten(const Tensor& self, SymIntArrayRef size, SymIntArrayRef stride, OptionalSymInt offset) {
  count_fallback(Reason::kCompiler);
  return at::as_strided_copy_symint(self, size, stride, std::move(offset));
}

Tensor& strided_out_by_aten(const Tensor& self, SymIntArrayRef size, SymIntArrayRef stride, OptionalSymInt offset,
                            Tensor& out) {
  return assign_out(out, strided_copy_by_aten(self, size, stride, std::move(offset)));
}

// The ops that return nothing, as sequences of ops that return a tensor. The tracer would drop them otherwise.
template <Tensor& (*kCopy)(Tensor&, const Tensor&, bool)>
void copy_one_by_one(TensorList self, TensorList src, bool non_blocking) {
  check_same_length(self, src);
  for (size_t i = 0; i < self.size(); ++i) {
    Tensor dst = self[i];
    kCopy(dst, src[i], non_blocking);
  }
}

template <Tensor& (*kStore)(Tensor&, const Tensor&)>
void split_then_store(const Tensor& self, SymIntArrayRef split_sizes, int64_t dim, TensorList out) {
  const at::NoGradGuard as_in_eager_mode;
  check_out_count(out, split_sizes.size());
  const std::vector<Tensor> pieces = ops::split_symint(self, split_sizes, dim);
  for (size_t i = 0; i < out.size(); ++i) {
    Tensor dst = out[i];
    kStore(dst, pieces[i]);
  }
}

void batch_by_aten(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  count_fallback(Reason::kVmap);
  forward_to_aten(op, stack);
}

// aten has no batching rule for these, but has for their equals.
Tensor batched_zero(const Tensor& self) {
  count_fallback(Reason::kVmap);
  return at::zeros_like(self);
}

Tensor batched_lift(const Tensor& self) { return gemscopy::clone(self, at::MemoryFormat::Contiguous); }

std::vector<Tensor> batched_split(const Tensor& self, SymIntArrayRef split_sizes, int64_t dim) {
  count_fallback(Reason::kVmap);
  std::vector<Tensor> pieces = self.split_with_sizes_symint(split_sizes, dim);
  for (Tensor& piece : pieces) piece = piece.clone(at::MemoryFormat::Contiguous);
  return pieces;
}

// The older vmap would run aten's as_strided_copy on each example, and take every offset from the first one's start.
Tensor batched_strided_copy(const Tensor& self, SymIntArrayRef size, SymIntArrayRef stride, OptionalSymInt offset) {
  count_fallback(Reason::kVmap);
  return self.as_strided_symint(size, stride, std::move(offset)).clone(at::MemoryFormat::Contiguous);
}

void add_batching_rules(torch::Library& m, bool is_older_vmap) {
  for_each_op([&]<class Op>() {
    if (is_older_vmap && std::is_same_v<Op, AsStridedCopy>) {
      m.impl(Op::name, TORCH_FN(batched_strided_copy));
    } else if constexpr (std::is_same_v<Op, Zero>) {
      m.impl(Op::name, TORCH_FN(batched_zero));
    } else if constexpr (std::is_same_v<Op, LiftFreshCopy>) {
      m.impl(Op::name, TORCH_FN(batched_lift));
    } else if constexpr (std::is_same_v<Op, Split>) {
      m.impl(Op::name, TORCH_FN(batched_split));
    } else if constexpr (std::is_same_v<Op, ForeachCopy>) {
      m.impl(Op::name, TORCH_FN(copy_one_by_one<gemscopy::copy_>));
    } else {
      m.impl(Op::name, torch::CppFunction::makeFromBoxedFunction<&batch_by_aten>());
    }
  });
}

}  // namespace

TORCH_LIBRARY_IMPL(gemscopy, Functionalize, m) {
  m.impl(AsStridedCopy::name, TORCH_FN(strided_copy_by_aten));
  m.impl(AsStridedCopyOut::name, TORCH_FN(strided_out_by_aten));
  m.impl(CopyInPlace::name, TORCH_FN(copy_by_twin));
  m.impl(ForeachCopy::name, TORCH_FN(copy_one_by_one<copy_by_twin>));
  m.impl(LiftFreshCopyOut::name, TORCH_FN(lift_out_by_twin));
  m.impl(ZeroOut::name, TORCH_FN(zero_out_by_twin));
  m.impl(ZeroInPlace::name, TORCH_FN(zero_by_twin));
  m.impl(FillInPlace::name, TORCH_FN(fill_by_twin));
  m.impl(SplitOut::name, TORCH_FN(split_then_store<assign_out>));
  m.impl(CatOut::name, TORCH_FN(cat_out_by_twin));
}

TORCH_LIBRARY_IMPL(gemscopy, Tracer, m) {
  m.impl(ForeachCopy::name, TORCH_FN(copy_one_by_one<gemscopy::copy_>));
  m.impl(SplitOut::name, TORCH_FN(split_then_store<gemscopy::lift_fresh_copy_out>));
}

TORCH_LIBRARY_IMPL(gemscopy, FuncTorchBatched, m) { add_batching_rules(m, false); }

// The older vmap, behind `vectorize=True` and `is_grads_batched`.
TORCH_LIBRARY_IMPL(gemscopy, Batched, m) { add_batching_rules(m, true); }

}  // namespace gemscopy::ops
