// Makes autograd nodes, for every supported torch.
#pragma once

#include <torch/csrc/autograd/VariableTypeUtils.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/functions/utils.h>

#include "ops/stats.h"

namespace gemscopy::ops {

using torch::autograd::variable_list;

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

// aten's node for an op, whose `apply` a subclass moves onto our kernels. Compiled autograd traces aten's formula.
template <class AtenNode>
struct Backward : AtenNode {
  variable_list apply_with_saved(const variable_list& grads, torch::autograd::SwapSavedVariables& saved) override {
    count_fallback(Reason::kCompiler);
    return AtenNode::apply_with_saved(grads, saved);
  }
};

template <class Node, class... Args>
auto backward_of(at::TensorList inputs, Args&&... args) {
  auto node = make_node<Node>(std::forward<Args>(args)...);
  node->set_next_edges(torch::autograd::collect_next_edges(inputs));
  return node;
}

}  // namespace gemscopy::ops
