// The schemas, and which kernel serves each kind of tensor.
#include <ATen/ops/_unsafe_view.h>
#include <gemscopy/gemscopy.h>
#include <torch/library.h>

#include "ops/dispatch.h"
#include "ops/forward.h"
#include "ops/torchscript.h"

namespace gemscopy::ops {
namespace {

using at::Tensor;

Tensor& copy_tensor(Tensor& self, const Tensor& other) { return copy_(self, other); }
Tensor& copy_int(Tensor& self, int64_t other) { return gemscopy::fill_(self, other); }
Tensor& copy_float(Tensor& self, double other) { return gemscopy::fill_(self, other); }

// Goes through cat as aten's does, so that the result's strides are the same.
Tensor stack_by_cat(at::TensorList tensors, int64_t dim) {
  TORCH_CHECK(!tensors.empty(), "gemscopy.stack: tensors must not be empty, but got []");
  const c10::SymIntArrayRef sizes = tensors[0].sym_sizes();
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

template <class Key>
std::vector<Key> keys_of_other_kinds() {
  std::vector keys{Key::CompositeExplicitAutograd, Key::NestedTensorCPU, Key::NestedTensorCUDA};
  if constexpr (requires { Key::Named; }) keys.push_back(Key::Named);  // torch 2.13 has no named tensors
  return keys;
}

void forward_other_kind(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  if (op == Copy::handle()) {
    const c10::Layout layout = stack->end()[-3].toTensor().layout();
    TORCH_CHECK(layout == c10::kStrided || layout == c10::kSparse || layout == c10::kMkldnn,
                "gemscopy.copy: self has layout ", layout, ", on which aten's copy crashes");
  }
  const Fallback fallback(Reason::kTensorKind);
  forward_to_aten(op, stack);
}

}  // namespace

TORCH_LIBRARY(gemscopy, m) {
  register_torchscript_overloads();
  const std::vector<at::Tag> tags{at::Tag::pt2_compliant_tag};
  for (const char* schema : {
           "as_strided_copy(Tensor self, SymInt[] size, SymInt[] stride, SymInt? storage_offset=None) -> Tensor",
           "as_strided_copy.out(Tensor self, SymInt[] size, SymInt[] stride, SymInt? storage_offset=None, *, "
           "Tensor(a!) out) -> Tensor(a!)",
           "copy_(Tensor(a!) self, Tensor src, bool non_blocking=False) -> Tensor(a!)",
           "copy_.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!)",
           "copy_.int(Tensor(a!) self, int other) -> Tensor(a!)",
           "copy_.float(Tensor(a!) self, float other) -> Tensor(a!)",
           "copy(Tensor self, Tensor src, bool non_blocking=False) -> Tensor",
           "_foreach_copy_(Tensor(a!)[] self, Tensor[] src, bool non_blocking=False) -> ()",
           "clone(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor",
           "lift_fresh_copy(Tensor self) -> Tensor",
           "lift_fresh_copy.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)",
           "zero(Tensor self) -> Tensor",
           "zero.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)",
           "zero_(Tensor(a!) self) -> Tensor(a!)",
           "fill.Scalar(Tensor self, Scalar value) -> Tensor",
           "fill_.Scalar(Tensor(a!) self, Scalar value) -> Tensor(a!)",
           "split_with_sizes_copy(Tensor self, SymInt[] split_sizes, int dim=0) -> Tensor[]",
           "split_with_sizes_copy.out(Tensor self, SymInt[] split_sizes, int dim=0, *, Tensor(a!)[] out) -> ()",
           "cat(Tensor[] tensors, int dim=0) -> Tensor",
           "cat.out(Tensor[] tensors, int dim=0, *, Tensor(a!) out) -> Tensor(a!)",
           "stack(Tensor[] tensors, int dim=0) -> Tensor",
       }) {
    m.def(schema, tags);
  }

  using Key = c10::DispatchKey;
  for (const Key composite : {Key::CompositeImplicitAutograd, Key::FuncTorchBatched, Key::Batched}) {
    m.impl("copy_.Tensor", torch::dispatch(composite, TORCH_FN(copy_tensor)));
    m.impl("copy_.int", torch::dispatch(composite, TORCH_FN(copy_int)));
    m.impl("copy_.float", torch::dispatch(composite, TORCH_FN(copy_float)));
    m.impl("stack", torch::dispatch(composite, TORCH_FN(stack_by_cat)));
  }

  using torch::CppFunction;
  for_each_op([&]<class Op>() {
    for (const Key dense : {Key::CUDA, Key::CPU, Key::XPU, Key::MPS}) {
      m.impl(Op::name, torch::dispatch(dense, TORCH_FN(*Op::kernel)));
    }
    for (const Key other : keys_of_other_kinds<Key>()) {
      m.impl(Op::name, torch::dispatch(other, CppFunction::makeFromBoxedFunction<&forward_other_kind>()));
    }
    // Otherwise the dispatcher would resolve these bits with aten's clone, uncounted.
    for (const Key lazy_bit : {Key::Conjugate, Key::Negative}) {
      m.impl(Op::name, torch::dispatch(lazy_bit, CppFunction::makeFallthrough()));
    }
  });
  m.impl("copy_", torch::dispatch(Key::ZeroTensor, CppFunction::makeFallthrough()));
}

}  // namespace gemscopy::ops
