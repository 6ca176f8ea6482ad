// Parts of the named ops' Autograd kernels. Formulas call our own ops, so they run on our kernels and can be
// differentiated again. A call that needs no gradient pays for two flag tests per input.
#pragma once

#include <torch/csrc/autograd/VariableTypeUtils.h>
#include <torch/csrc/autograd/functions/basic_ops.h>
#include <torch/csrc/autograd/functions/utils.h>
#include <torch/csrc/autograd/generated/Functions.h>

#include "ops/common/declaration.h"

namespace gemscopy::ops {

using torch::autograd::variable_list;
namespace aten = torch::autograd::generated;

// A shared_ptr in torch 2.11, and an intrusive_ptr in 2.13.
using NodePointer = decltype(torch::autograd::Edge::function);

template <class Node, class... Args>
auto make_node(Args&&... args) {
  if constexpr (std::is_same_v<NodePointer, std::shared_ptr<torch::autograd::Node>>) {
    // deleteNode frees a long chain of nodes without recursion.
    return std::shared_ptr<Node>(new Node(std::forward<Args>(args)...), [](auto* node) { deleteNode(node); });
  } else {
    return c10::make_intrusive<Node>(std::forward<Args>(args)...);
  }
}

template <class Node, class... Args>
auto backward_of(TensorList inputs, Args&&... args) {
  auto node = make_node<Node>(std::forward<Args>(args)...);
  node->set_next_edges(torch::autograd::collect_next_edges(inputs));
  return node;
}

// aten's node for an op, whose `apply` a subclass moves onto our kernels. Compiled autograd traces aten's formula.
template <class AtenNode>
struct Backward : AtenNode {
  variable_list apply_with_saved(const variable_list& grads, torch::autograd::SwapSavedVariables& saved) override {
    count_fallback(Reason::kCompiler);
    return AtenNode::apply_with_saved(grads, saved);
  }
};

template <class Op, class... Args>
decltype(auto) below_autograd(DispatchKeySet keys, Args&&... args) {
  const at::AutoDispatchBelowAutograd guard;
  return handle<Op>().redispatch(keys & c10::after_autograd_keyset, std::forward<Args>(args)...);
}

inline const Tensor& tangent(const Tensor& tensor) { return tensor._fw_grad(/*level=*/0); }

inline void set_tangent(const Tensor& tensor, const Tensor& value, bool in_place = false) {
  tensor._set_fw_grad(value, /*level=*/0, in_place);
}

inline bool needs_grad(TensorList inputs) {
  return std::ranges::any_of(inputs, &Tensor::requires_grad) && at::GradMode::is_enabled();
}

inline bool has_tangent(TensorList inputs) {
  return std::ranges::any_of(inputs, [](const Tensor& input) { return tangent(input).defined(); });
}

void refuse_tangents(TensorList inputs, const char* name);

Tensor expanded_zeros(SymIntArrayRef sizes, const at::TensorOptions& options);
// A gradient in the dtype and on the device of its input.
Tensor converted(const Tensor& grad, const at::TensorOptions& wanted);
// The node of a result that does not depend on `self`.
NodePointer zero_backward(const Tensor& self);

// For an op that gives its one input's values.
template <class Op, class... Args>
Tensor derivative_of_copy(DispatchKeySet keys, const Tensor& self, const Args&... args) {
  Tensor result = below_autograd<Op>(keys, self, args...);
  if (needs_grad(self)) set_history(result, backward_of<aten::CloneBackward0>(self));
  if (has_tangent(self)) set_tangent(result, handle<Op>().call(tangent(self), args...));
  return result;
}

template <class Op, class... Args>
Tensor derivative_of_constant(DispatchKeySet keys, const Tensor& self, const Args&... args) {
  Tensor result = below_autograd<Op>(keys, self, args...);
  if (needs_grad(self)) torch::autograd::set_history(result, zero_backward(self));
  if (has_tangent(self)) set_tangent(result, gemscopy::zero(tangent(self)));
  return result;
}

template <class Op, class... Args>
Tensor& derivative_of_constant_in_place(DispatchKeySet keys, Tensor& self, const Args&... args) {
  NodePointer node;
  if (needs_grad(self)) {
    torch::autograd::check_inplace(self, true);
    node = zero_backward(self);
  }
  below_autograd<Op>(keys, self, args...);
  if (node) rebase_history(self, std::move(node));
  if (Tensor own = tangent(self); own.defined()) gemscopy::zero_(own);
  return self;
}

// An out= form has no derivative. As in aten, an input may still require one, and then backward raises.
template <class Op, class... Args>
Tensor& derivative_of_out_form(DispatchKeySet keys, Tensor& out, const Tensor& self, const Args&... args) {
  static const std::string name = declare::name_of<Op>();
  if (needs_grad(out)) torch::autograd::throw_error_out_requires_grad(name.c_str());
  refuse_tangents(self, name.c_str());
  refuse_tangents(out, name.c_str());
  if (needs_grad(self)) torch::autograd::check_inplace(out, true);
  below_autograd<Op>(keys, self, args..., out);
  if (needs_grad(self)) rebase_history(out, backward_of<torch::autograd::NotImplemented>({out, self}, name));
  return out;
}

}  // namespace gemscopy::ops
