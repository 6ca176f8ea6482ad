// The kernel by which an op stands in for aten's under the override. declaration.h says what the op must have.
#pragma once

#include <ATen/core/IListRef.h>
#include <torch/library.h>

#include "ops/common/observation.h"
#include "ops/common/route.h"

namespace gemscopy::ops {

// Which of an op's calls the override takes.
struct alignas(2) Serving {
  bool on_gpu = false, host_copies = false;

  bool any() const { return on_gpu || host_copies; }
};

// Note [Switching]
// The dispatcher does not lock its table against running ops, so our kernel is registered once and never removed, and
// switching only sets the flags of its slot. Even that one registration may meet a running op, which may then see any
// mix of the old entry's pointers and the new one's. So the kernel is a plain function that needs no functor.
struct OverrideSlot {
  struct Kernel {
    const c10::KernelFunction* function;
    std::shared_ptr<c10::KernelToken> token;  // says whether the function is still registered
  };

  std::atomic<Serving> serving;
  // These are set before the registration, and never change.
  const c10::OperatorHandle* op = nullptr;
  Counter* calls = nullptr;
  std::span<const Kernel> beneath;  // the earlier kernels for this device, from the newest down

  // Null if none is left. Then the op's kernel for all devices is next.
  const c10::KernelFunction* next_kernel() const {
    const auto found = std::ranges::find_if(beneath, [](const Kernel& kernel) { return kernel.token->isValid(); });
    return found != beneath.end() ? found->function : nullptr;
  }
};

// An op has one for the GPU, and one for the CPU tensors that pass for a GPU's in the tests.
struct OverrideKernel {
  OverrideSlot* slot = nullptr;
  torch::CppFunction (*kernel)() = nullptr;
};

namespace overriding {

// aten's lists may come boxed.
class Unboxed {
 public:
  explicit Unboxed(const at::ITensorListRef& list) {
    if (!list.isUnboxed()) held_.assign(list.begin(), list.end());
    list_ = list.isUnboxed() ? list.toUnboxed() : TensorList(held_);
  }
  Unboxed(const Unboxed&) = delete;
  operator TensorList() const { return list_; }

 private:
  std::vector<Tensor> held_;
  TensorList list_;
};

template <class Arg>
using Plain = std::conditional_t<std::is_same_v<Arg, const at::ITensorListRef&>, Unboxed, Arg>;

template <class Arg>
Obstacle argument_obstacle(const Arg& argument) {
  if constexpr (std::is_same_v<Arg, Tensor>) {
    return kind_obstacle(argument);
  } else if constexpr (std::is_convertible_v<Arg, TensorList>) {
    return kind_obstacle(TensorList(argument));
  }
  return std::nullopt;
}

// Leaves the checked call in `op`, unless it has an obstacle.
template <class Op, class... Args>
Route route_of(std::optional<Op>& op, Args&... args) {
  try {
    if constexpr (requires { Op::early_obstacle(args...); }) {
      if (const Obstacle obstacle = Op::early_obstacle(args...)) return obstacle;
    }
    if (Obstacle obstacle; ((obstacle = argument_obstacle(args)) || ...)) return obstacle;
    return op.emplace(args...).route();
  } catch (const std::exception&) {
    return Reason::kInvalid;  // aten says why in its own words, or knows better
  }
}

template <class Op, class Result>
Result serve(Counter& calls, const auto& pass_on, auto&&... args) {
  std::optional<Op> op;
  Route route = route_of(op, args...);
  if (route.is_in_parts) return pass_on();
  if (!route.obstacle) {
    count_call(calls);
    try {
      if constexpr (requires { op->run_as_aten(); }) {
        return op->run_as_aten();
      } else {
        return op->run();
      }
    } catch (const Declined& declined) {
      count_call(calls, -1);
      route = declined.reason;
    }
  }
  op.reset();  // it may hold temporaries
  const Counted counted(*route.obstacle);
  return pass_on();
}

template <class... Args>
[[gnu::noinline]] torch::jit::Stack boxed(const Args&... args) {
  return {c10::IValue(args)...};
}

template <class Op, class Signature = typename Op::Aten::schema>
struct Kernel;

template <class Op, class Result, class... Args>
struct Kernel<Op, Result(Args...)> {
  static Result pass_on(const OverrideSlot& slot, c10::DispatchKeySet keys, Args... args) {
    if (const c10::KernelFunction* next = slot.next_kernel())
      return next->call<Result, Args...>(*slot.op, keys, std::forward<Args>(args)...);
    // Without keys, the dispatcher gives the newest kernel for all devices.
    return Op::Aten::redispatch(c10::DispatchKeySet(), std::forward<Args>(args)...);
  }

  [[gnu::noinline]] static Result take(const OverrideSlot& slot, Serving serving, c10::DispatchKeySet keys,
                                       Args... args) {
    std::optional<Observation> seen;
    const auto leave_to_aten = [&]() -> Result {
      if (seen) seen->note_passing_on();
      return pass_on(slot, keys, std::forward<Args>(args)...);
    };
    if constexpr (requires { Op::replaces_parts; }) {
      if (!Op::replaces_parts(args...)) return leave_to_aten();
    }
    bool is_chosen = true;
    if constexpr (requires { Op::is_host_copy; }) {
      if (serving.on_gpu != serving.host_copies) is_chosen = Op::is_host_copy(args...) == serving.host_copies;
    }
    if (ByAten::is_active() || (!is_chosen && !serving.on_gpu)) return leave_to_aten();
    if (const Observer observer = current_observer) [[unlikely]]
      seen.emplace(observer, *slot.op, boxed(args...));
    if (is_chosen) return serve<Op, Result>(*slot.calls, leave_to_aten, static_cast<Plain<Args>>(args)...);
    const Counted counted(Reason::kExcluded);
    return leave_to_aten();
  }

  template <c10::DeviceType kDevice>
  struct On {
    static constinit inline OverrideSlot slot;

    static Result call(c10::DispatchKeySet keys, Args... args) {
      const Serving serving = slot.serving.load(std::memory_order_acquire);
      if (serving.any()) return take(slot, serving, keys, std::forward<Args>(args)...);
      return pass_on(slot, keys, std::forward<Args>(args)...);
    }

    static OverrideKernel kernel() {
      return {&slot, [] { return torch::CppFunction(TORCH_FN(call)); }};
    }
  };
};

}  // namespace overriding

}  // namespace gemscopy::ops
