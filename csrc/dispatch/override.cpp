// Registers our kernels over aten's kernels, and switches them. See Note [Switching].
#include <gemscopy/gemscopy.h>

#include <map>
#include <mutex>

#include "dispatch/kernel_stack.h"
#include "dispatch/op_choice.h"
#include "engine/host/threads.h"
#include "ops/common/declaration.h"

namespace gemscopy {
namespace dispatch {
namespace {

using ops::Declaration;
using Key = c10::DispatchKey;

struct Silence final : c10::WarningHandler {
  void process(const c10::Warning&) override {}
};

// Note [Composed ops]
// A kernel for the device would keep autograd and torch.compile from seeing the parts of an op that aten composes of
// others. So ours takes the device's autograd key, and leaves each call that anything watches to the composition.
// Inference mode skips that key, and there only the parts are served.
Key key_of(const Declaration& declaration, bool is_on_cpu) {
  if (declaration.is_composed_by_aten) return is_on_cpu ? Key::AutogradCPU : Key::AutogradCUDA;
  return is_on_cpu ? Key::CPU : Key::CUDA;
}

// Nothing of this is ever freed: other threads may be calling the op, even at exit.
void register_once(const Declaration& declaration, const ops::OverrideKernel& ours, Key key) {
  ops::OverrideSlot& slot = *ours.slot;
  if (slot.op != nullptr) return;
  const c10::OperatorHandle op = ops::find_op("aten", declaration.name);
  if (!op.hasComputedKernelForDispatchKey(key)) return;  // a CPU build of torch
  // Another library has a kernel for the whole op.
  if (declaration.is_composed_by_aten && op.hasKernelForAnyDispatchKey(c10::getBackendKeySetFromAutograd(key))) return;
  slot.op = new c10::OperatorHandle(op);
  slot.calls = &engine::calls_of(ops::without_overload(declaration.name));
  slot.beneath = *new std::vector(kernel_stack(op, key));
  Silence silence;  // the dispatcher warns of every kernel that is overridden
  const c10::WarningUtils::WarningHandlerGuard guard(&silence);
  auto& library = *new torch::Library(torch::Library::IMPL, "aten", key, __FILE__, __LINE__);
  library.impl(declaration.name.c_str(), ours.kernel());
}

void warn_if_unverified(int torch_version) {
  if (torch_version <= GEMSCOPY_NEWEST_READ_TORCH) return;
  TORCH_WARN_ONCE("gemscopy: the override is unverified on torch ", torch_version / 100, ".", torch_version % 100,
                  ", which is newer than this release. To compare it with aten here, run: python -m gemscopy --check");
}

std::mutex switching;
auto& current_choice = *new std::optional<OpChoice>();  // nothing while the override is off

void switch_to(const std::optional<OpChoice>& choice) {
  auto chosen = choice ? ops_of(*choice) : std::map<std::string, ops::Serving>();
  const engine::Executor& of_cpu = engine::executor_of(c10::kCPU);
  if (choice) {
    warn_if_unverified(of_cpu.torch_version);
    engine::read_host_threads_variable();
  }
  const bool is_on_cpu = of_cpu.obstacle != engine::Reason::kNotCuda;  // only in the tests
  const std::lock_guard lock(switching);
  current_choice = choice;
  for (const Declaration& op : ops::declarations()) {
    if (!op.has_override()) continue;
    const ops::Serving serving = chosen[ops::without_overload(op.name)];
    const ops::OverrideKernel &used = is_on_cpu ? op.on_cpu : op.on_cuda, &unused = is_on_cpu ? op.on_cuda : op.on_cpu;
    if (serving.any()) register_once(op, used, key_of(op, is_on_cpu));
    used.slot->serving = serving;
    unused.slot->serving = ops::Serving();
  }
}

std::optional<OpChoice> choice_now() {
  const std::lock_guard lock(switching);
  return current_choice;
}

}  // namespace

}  // namespace dispatch

void enable() {
  const std::optional<OpChoice> choice = dispatch::choice_of_environment();
  choice ? enable_ops(*choice) : disable();
}

void enable_ops(const OpChoice& choice) { dispatch::switch_to(choice); }

void disable() { dispatch::switch_to(std::nullopt); }

bool is_enabled() { return dispatch::choice_now().has_value(); }

std::optional<std::vector<std::string>> enabled_ops() {
  const std::optional<OpChoice> choice = dispatch::choice_now();
  return choice ? std::optional(dispatch::names_of(*choice)) : std::nullopt;
}

std::optional<OpChoice> detail::current_choice() { return dispatch::choice_now(); }

}  // namespace gemscopy
