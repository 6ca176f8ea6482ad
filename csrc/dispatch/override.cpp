// Registers the stand-ins over aten's kernels, and removes them again, among whatever other libraries register.
#include <gemscopy/gemscopy.h>

#include <map>
#include <mutex>

#include "dispatch/kernel_stack.h"
#include "dispatch/op_choice.h"
#include "dispatch/profiling.h"
#include "engine/host_threads.h"
#include "ops/common/declaration.h"

namespace gemscopy {
namespace dispatch {
namespace {

using ops::Declaration;
using ops::Post;
using Key = c10::DispatchKey;

struct Silence final : c10::WarningHandler {
  void process(const c10::Warning&) override {}
};

// Every kernel that could serve `key`, in the order in which the dispatcher would turn to them.
std::vector<Post::Kernel> kernels_for(const c10::OperatorHandle& op, Key key) {
  std::vector<Post::Kernel> kernels;
  for (const Key source : {key, Key::CompositeExplicitAutogradNonFunctional, Key::CompositeExplicitAutograd}) {
    for (c10::KernelFunction* function : kernel_stack(op, source)) kernels.push_back({function, watch(*function)});
  }
  return kernels;
}

class Registration {
 public:
  Registration(const Declaration& declaration, Key key)
      : key_(key), library_(torch::Library::IMPL, "aten", key, __FILE__, __LINE__) {
    const auto op = ops::find_op("aten", declaration.name);
    post_ = std::make_shared<Post>(
        Post{op, kernels_for(op, key), engine::calls_of(ops::without_overload(declaration.name))});
    if (post_->beneath.empty()) return;  // a CPU build of torch
    Silence silence;                     // the dispatcher warns of every kernel that is overridden
    const c10::WarningUtils::WarningHandlerGuard guard(&silence);
    library_.impl(declaration.name.c_str(), declaration.stand_in(post_));
    kernel_ = kernel_stack(op, key).front();
  }

  ~Registration() {
    if (kernel_ != nullptr) keep_handles_valid(*kernel_);
  }

  Post& post() const { return *post_; }
  bool is_covered() const { return kernel_ != nullptr && kernel_stack(post_->op, key_).front() != kernel_; }

 private:
  Key key_;
  torch::Library library_;
  std::shared_ptr<Post> post_;
  c10::KernelFunction* kernel_ = nullptr;
};

std::mutex switching;
// These are left alone at exit, when the dispatcher may be gone.
auto& current_choice = *new std::optional<OpChoice>();  // nothing while the override is off
auto& registrations = *new std::map<std::pair<const Declaration*, Key>, Registration>();
ops::Observer current_observer = nullptr;

void switch_to(const std::optional<OpChoice>& choice) {
  const auto chosen = choice ? ops_of(*choice) : std::map<std::string, ops::Serving>();
  if (choice) engine::read_host_threads_variable();
  const std::lock_guard lock(switching);
  current_choice = choice;
  for (auto& [_, registration] : registrations) registration.post().serving = {};
  // The key of the device that has our kernels: the CPU's, where its machine is a substitute.
  const Key key = engine::machine_of(c10::kCPU).obstacle == engine::Reason::kNotCuda ? Key::CUDA : Key::CPU;
  for (const Declaration& op : ops::declarations()) {
    const auto found = chosen.find(ops::without_overload(op.name));
    if (op.stand_in == nullptr || found == chosen.end()) continue;
    Post& post = registrations.try_emplace({&op, key}, op, key).first->second.post();
    post.serving = found->second;
    post.observer = current_observer;
  }
  // A kernel that was registered over ours may hand its calls to ours, which then hands them on.
  std::erase_if(registrations,
                [](const auto& entry) { return !entry.second.post().serving.any() && !entry.second.is_covered(); });
}

std::optional<OpChoice> choice_now() {
  const std::lock_guard lock(switching);
  return current_choice;
}

}  // namespace

void observe(ops::Observer observer) {
  const std::lock_guard lock(switching);
  current_observer = observer;
  for (auto& [_, registration] : registrations) registration.post().observer = observer;
}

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
