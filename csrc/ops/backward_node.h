// Autograd nodes made from lambdas, for every supported torch.
#pragma once

#include <torch/csrc/autograd/VariableTypeUtils.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/functions/utils.h>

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

class Backward final : public torch::autograd::Node {
 public:
  // Gets the outputs' gradients, of which at least one is defined, and returns the inputs'.
  using Formula = std::function<variable_list(const Backward&, const variable_list&)>;

  Backward(const char* name, Formula formula) : name_(name), formula_(std::move(formula)) {}

  std::string name() const override { return name_; }

  variable_list apply(variable_list&& grads) override {
    if (std::ranges::none_of(grads, &at::Tensor::defined)) return variable_list(num_outputs());
    return formula_(*this, grads);
  }

 private:
  const char* name_;
  Formula formula_;
};

inline NodePointer backward_of(at::TensorList inputs, const char* name, Backward::Formula formula) {
  NodePointer node = make_node<Backward>(name, std::move(formula));
  node->set_next_edges(torch::autograd::collect_next_edges(inputs));
  return node;
}

}  // namespace gemscopy::ops
