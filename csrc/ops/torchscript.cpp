// Keeps TorchScript from deleting the ops that write to a list of tensors.
//
// It reads `Tensor(a!)[]` as a write to the list and not to its tensors, so it drops such a call when the list is
// not used again. These overloads declare that anything may change. They exist in TorchScript alone, which takes
// the first overload that was registered; Python prefers the dispatcher's. A saved model names only the op.
#include "ops/torchscript.h"

#include <torch/csrc/jit/runtime/operator.h>

#include "ops/dispatch.h"

namespace gemscopy::ops {
namespace {

template <class Op>
void add(const char* schema) {
  const auto call = [](torch::jit::Stack& stack) { Op::handle().callBoxed(stack); };
  torch::jit::registerOperator(torch::jit::Operator(schema, call, c10::AliasAnalysisKind::CONSERVATIVE));
}

}  // namespace

void register_torchscript_overloads() {
  add<ForeachCopy>("gemscopy::_foreach_copy_._script(Tensor[] dsts, Tensor[] srcs, bool non_blocking=False) -> ()");
  add<SplitOut>(
      "gemscopy::split_with_sizes_copy._script(Tensor input, SymInt[] split_sizes, int dim=0, *, Tensor[] out) -> ()");
}

}  // namespace gemscopy::ops
