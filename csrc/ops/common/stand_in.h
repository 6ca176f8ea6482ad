// The kernel by which an op stands in for aten's under the override. declaration.h says what the op must have.
#pragma once

#include <ATen/core/IListRef.h>
#include <torch/library.h>

#include "ops/common/observation.h"
#include "ops/common/route.h"

namespace gemscopy::ops {

// Which of an op's calls the override takes.
struct Serving {
  bool on_gpu = false, host_copies = false;

  bool any() const { return on_gpu || host_copies; }
};

// One registration of a stand-in. Whoever has fetched its kernel may go on calling it after the override is off.
struct Post {
  struct Kernel {
    const c10::KernelFunction* function;
    std::shared_ptr<c10::KernelToken> token;  // says whether the function is still registered
  };

  c10::OperatorHandle op;
  std::vector<Kernel> beneath;  // from the newest down to aten's own
  Counter& calls;
  Serving serving = {};
  Observer observer = nullptr;

  const c10::KernelFunction& next_kernel() const {
    const auto found = std::ranges::find_if(beneath, [](const Kernel& kernel) { return kernel.token->isValid(); });
    TORCH_CHECK_NOT_IMPLEMENTED(found != beneath.end(), op.operator_name(), " has no kernel left for this device");
    return *found->function;
  }
};

namespace stand_in {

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
    calls.fetch_add(1, std::memory_order_relaxed);
    try {
      if constexpr (requires { op->run_as_aten(); }) {
        return op->run_as_aten();
      } else {
        return op->run();
      }
    } catch (const Declined& declined) {
      calls.fetch_sub(1, std::memory_order_relaxed);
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
  static torch::CppFunction at(std::shared_ptr<const Post> post) {
    return torch::CppFunction([post](c10::DispatchKeySet keys, Args... args) -> Result {
      std::optional<Observation> seen;
      const auto pass_on = [&]() -> Result {
        if (seen) seen->note_passing_on();
        return post->next_kernel().call<Result, Args...>(post->op, keys, std::forward<Args>(args)...);
      };
      const Serving serving = post->serving;
      if (!serving.any() || ByAten::is_active()) return pass_on();
      bool is_excluded = false;
      if constexpr (requires { Op::is_host_copy; }) {
        if (serving.on_gpu != serving.host_copies && Op::is_host_copy(args...) != serving.host_copies) {
          if (!serving.on_gpu) return pass_on();
          is_excluded = true;
        }
      }
      if (post->observer != nullptr) [[unlikely]]
        seen.emplace(post->observer, post->op, boxed(args...));
      if (is_excluded) {
        const Counted counted(Reason::kExcluded);
        return pass_on();
      }
      return serve<Op, Result>(post->calls, pass_on, static_cast<Plain<Args>>(args)...);
    });
  }
};

}  // namespace stand_in

}  // namespace gemscopy::ops
