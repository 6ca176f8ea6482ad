// Registers the stand-ins over aten's kernels, and removes them again, among whatever other libraries register.
#include <gemscopy/gemscopy.h>

#include <map>
#include <mutex>

#include "dispatch/kernel_stack.h"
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
    post_ = std::make_shared<Post>(Post{op, kernels_for(op, key)});
    if (post_->beneath.empty()) return;  // a CPU build of torch
    Silence silence;                     // the dispatcher warns of every kernel that is overridden
    const c10::WarningUtils::WarningHandlerGuard guard(&silence);
    library_.impl(declaration.name.c_str(), declaration.stand_in(post_));
    kernel_ = kernel_stack(op, key).front();
  }

  ~Registration() {
    if (kernel_ != nullptr) keep_handles_valid(*kernel_);
  }

  void serve(bool is_serving) { post_->is_serving = is_serving; }
  bool is_covered() const { return kernel_ != nullptr && kernel_stack(post_->op, key_).front() != kernel_; }

 private:
  Key key_;
  torch::Library library_;
  std::shared_ptr<Post> post_;
  c10::KernelFunction* kernel_ = nullptr;
};

std::mutex switching;
bool is_on = false;
// Left alone at exit, when the dispatcher may be gone.
auto& registrations = *new std::map<std::pair<const Declaration*, Key>, Registration>();

}  // namespace
}  // namespace dispatch

void enable() {
  using namespace dispatch;
  const std::lock_guard lock(switching);
  if (std::exchange(is_on, true)) return;
  // The key of the device that has our kernels: the CPU's, where its machine is a substitute.
  const Key key = engine::machine_of(c10::kCPU).obstacle == engine::Reason::kNotCuda ? Key::CUDA : Key::CPU;
  for (const Declaration& declaration : ops::declarations()) {
    if (declaration.stand_in == nullptr) continue;
    registrations.try_emplace({&declaration, key}, declaration, key).first->second.serve(true);
  }
}

void disable() {
  using namespace dispatch;
  const std::lock_guard lock(switching);
  is_on = false;
  for (auto& [_, registration] : registrations) registration.serve(false);
  // A kernel that was registered over ours may hand its calls to ours, which then hands them on.
  std::erase_if(registrations, [](const auto& entry) { return !entry.second.is_covered(); });
}

bool is_enabled() {
  const std::lock_guard lock(dispatch::switching);
  return dispatch::is_on;
}

}  // namespace gemscopy
