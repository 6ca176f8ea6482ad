// Registers the named ops: which of a declaration's kernels serves each dispatch key, and what does where it has none.
#include <torch/csrc/jit/runtime/operator.h>

#include "ops/common/declaration.h"

namespace gemscopy::dispatch {
namespace {

using engine::Reason;
using ops::Declaration;
using torch::CppFunction;
using Key = c10::DispatchKey;

// Hands a whole call to the aten op of the same name and schema.
void forward_to_aten(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::OperatorName& ours = op.operator_name();
  const std::string name = "aten" + ours.name.substr(ours.name.find("::"));
  c10::Dispatcher::singleton().findSchemaOrThrow(name.c_str(), ours.overload_name.c_str()).callBoxed(stack);
}

void other_kind_by_aten(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const engine::Fallback fallback(Reason::kTensorKind);
  forward_to_aten(op, stack);
}

// This also serves fake tensors with symbolic shapes. No data moves, so nothing is counted.
void meta_by_aten(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const at::AutoDispatchBelowADInplaceOrView below_autograd;
  forward_to_aten(op, stack);
}

void batch_by_aten(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  engine::count_fallback(Reason::kVmap);
  forward_to_aten(op, stack);
}

template <class Key>
std::vector<Key> keys_of_other_kinds() {
  std::vector keys{Key::CompositeExplicitAutograd, Key::NestedTensorCPU, Key::NestedTensorCUDA};
  if constexpr (requires { Key::Named; }) keys.push_back(Key::Named);  // torch 2.13 has no named tensors
  return keys;
}

// TorchScript reads `Tensor(a!)[]` as a write to the list and not to its tensors, so it drops such a call when the list
// is not used again. This overload declares that anything may change. It exists in TorchScript alone, which takes the
// first overload that was registered; Python prefers the dispatcher's. A saved model names only the op.
void add_script_overload(const Declaration& op) {
  const auto call = [name = op.name](torch::jit::Stack& stack) { ops::find_op("gemscopy", name).callBoxed(stack); };
  const std::string schema = std::string("gemscopy::") + op.script_schema;
  torch::jit::registerOperator(torch::jit::Operator(schema, call, c10::AliasAnalysisKind::CONSERVATIVE));
}

void add_kernels(const Declaration& op, torch::Library& library) {
  const auto add = [&](const std::vector<Key>& keys, Declaration::Kernel own, Declaration::Kernel otherwise = nullptr) {
    const Declaration::Kernel kernel = own != nullptr ? own : otherwise;
    if (kernel == nullptr) return;
    for (const Key key : keys) library.impl(op.name.c_str(), torch::dispatch(key, kernel()));
  };
  // Batched is the older vmap, behind `vectorize=True` and `is_grads_batched`.
  if (op.composite != nullptr) {
    return add({Key::CompositeImplicitAutograd, Key::FuncTorchBatched, Key::Batched}, op.composite);
  }
  add({Key::CUDA, Key::CPU, Key::XPU, Key::MPS}, op.dense);
  add(keys_of_other_kinds<Key>(), op.other_kind, CppFunction::makeFromBoxedFunction<&other_kind_by_aten>);
  add({Key::Meta}, op.meta, CppFunction::makeFromBoxedFunction<&meta_by_aten>);
  add({Key::Autograd}, op.derivative);
  add({Key::ADInplaceOrView}, op.versions);
  add({Key::Functionalize}, op.functional);
  add({Key::Tracer}, op.traced);
  add({Key::FuncTorchBatched}, op.batched, CppFunction::makeFromBoxedFunction<&batch_by_aten>);
  add({Key::Batched}, op.older_batched, CppFunction::makeFromBoxedFunction<&batch_by_aten>);
  // Otherwise the dispatcher would resolve these bits with aten's clone, uncounted.
  add({Key::Conjugate, Key::Negative}, CppFunction::makeFallthrough);
  if (op.sees_zero_tensors) add({Key::ZeroTensor}, CppFunction::makeFallthrough);
}

}  // namespace

TORCH_LIBRARY(gemscopy, library) {
  for (const Declaration& op : ops::declarations()) {
    if (op.script_schema != nullptr) add_script_overload(op);
  }
  const std::vector<at::Tag> tags{at::Tag::pt2_compliant_tag};
  for (const Declaration& op : ops::declarations()) {
    if (op.schema == nullptr) continue;
    library.def(op.schema, tags);
    add_kernels(op, library);
  }
}

}  // namespace gemscopy::dispatch
