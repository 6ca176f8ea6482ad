// An op is a class, declared once with GEMSCOPY_OPS. dispatch/ makes all of its registrations from that.
//
//   Aten             the entry in at::_ops whose arguments it takes
//   a constructor    takes those, and changes nothing. Here or in run(), a bad call raises before anything is written
//   run()            does the call, most often by one job of engine/jobs/
// To stand in for aten's CUDA kernel under the override, it has:
//   route()          who does a call: we, or aten. If this or the constructor raises, aten does
//   early_obstacle() optional and static, on the unchecked arguments: spares a long list checks that aten will repeat
//   is_host_copy()   optional and static, on the unchecked arguments: whether the name "host" covers the call
//   replaces_parts() static, for an op that aten composes of others above autograd: whether to consider the call at
//                    all. See Note [Composed ops]
//   run_as_aten()    optional, in place of run(), where aten's kernel has side effects of its own
// To be an op of torch.ops.gemscopy, it has these static members:
//   kSchema          a promise, once released
//   derivative()     the Autograd kernel. Or compose() alone, for an op that is a call of other ops
// and where the default in dispatch/library.cpp will not do: meta(), functional(), traced(), batched(),
// older_batched(), other_kind(), kScriptSchema and kSeesZeroTensors.
#pragma once

#include <ATen/core/LegacyTypeDispatch.h>
#include <gemscopy/gemscopy.h>
#include <torch/library.h>

#include "ops/common/checks.h"
#include "ops/common/override_kernel.h"

namespace gemscopy::ops {

struct Declaration {
  using Kernel = torch::CppFunction (*)();

  std::string name;  // as the dispatcher spells it: "cat" or "cat.out"
  OverrideKernel on_cuda = {}, on_cpu = {};
  bool has_host_copies = false, is_composed_by_aten = false;

  const char* schema = nullptr;
  const char* script_schema = nullptr;
  bool sees_zero_tensors = false;
  Kernel dense = nullptr, derivative = nullptr, versions = nullptr, composite = nullptr, other_kind = nullptr;
  Kernel meta = nullptr, functional = nullptr, traced = nullptr, batched = nullptr, older_batched = nullptr;

  bool has_override() const { return on_cuda.slot != nullptr; }
};

std::vector<Declaration>& declarations();
inline std::string without_overload(const std::string& name) { return name.substr(0, name.find('.')); }
c10::OperatorHandle find_op(std::string_view space, std::string_view name);

namespace declare {

template <class Op>
concept Composite = requires { Op::compose; };

template <class Op>
std::string name_of() {
  if constexpr (requires { Op::kSchema; }) {
    return std::string(Op::kSchema, std::strchr(Op::kSchema, '('));
  } else {
    const std::string name = Op::Aten::name + std::strlen("aten::"), overload = Op::Aten::overload_name;
    return overload.empty() ? name : name + "." + overload;
  }
}

// The named ops take their lists unboxed.
template <class Arg>
using Named = std::conditional_t<std::is_same_v<Arg, const at::ITensorListRef&>, at::TensorList, Arg>;

template <class Op, class AtenSignature = typename Op::Aten::schema>
struct Kernels;

template <class Op, class Result, class... Args>
struct Kernels<Op, Result(Args...)> {
  using Signature = Result(Named<Args>...);

  static Result dense(Named<Args>... args) {
    static Counter& calls = calls_of(without_overload(name_of<Op>()));
    count_call(calls);
    return Op(args...).run();
  }

  // Bumps the version of what the op writes, so that autograd notices an overwritten saved tensor.
  static Result versions(c10::DispatchKeySet keys, Named<Args>... args);
};

template <auto kFunction>
torch::CppFunction function_of() {
  return torch::CppFunction(TORCH_FN(*kFunction));
}

}  // namespace declare

// A named op, for calls through the dispatcher.
template <class Op>
const auto& handle() {
  static const auto found = [] {
    const c10::OperatorHandle op = find_op("gemscopy", declare::name_of<Op>());
    if constexpr (declare::Composite<Op>) {
      return op.typed<decltype(Op::compose)>();
    } else {
      return op.typed<typename declare::Kernels<Op>::Signature>();
    }
  }();
  return found;
}

namespace declare {

template <class Op, class Result, class... Args>
Result Kernels<Op, Result(Args...)>::versions(c10::DispatchKeySet keys, Named<Args>... args) {
  constexpr bool kWritesFirst = std::string_view(Op::kSchema).find("(Tensor(a!)") != std::string_view::npos;
  auto& target = std::get<kWritesFirst ? 0 : sizeof...(Args) - 1>(std::tie(args...));
  const at::TensorList written(target);
  check_writable(written);
  {
    const at::AutoDispatchBelowADInplaceOrView guard;
    handle<Op>().redispatch(keys & c10::after_ADInplaceOrView_keyset, args...);
  }
  for (const Tensor& tensor : written) tensor.unsafeGetTensorImpl()->bump_version();
  if constexpr (!std::is_void_v<Result>) return target;
}

template <class Op>
Declaration declaration_of() {
  Declaration op{.name = name_of<Op>()};
  if constexpr (requires { &Op::route; }) {
    op.on_cuda = overriding::Kernel<Op>::template On<c10::kCUDA>::kernel();
    op.on_cpu = overriding::Kernel<Op>::template On<c10::kCPU>::kernel();
  }
  op.has_host_copies = requires { Op::is_host_copy; };
  op.is_composed_by_aten = requires { Op::replaces_parts; };
  if constexpr (Composite<Op>) {
    op.schema = Op::kSchema;
    op.composite = function_of<&Op::compose>;
  } else if constexpr (requires { Op::kSchema; }) {
    op.schema = Op::kSchema;
    op.dense = function_of<&Kernels<Op>::dense>;
    op.derivative = function_of<&Op::derivative>;
    if constexpr (std::string_view(Op::kSchema).find("(a!)") != std::string_view::npos) {
      static_assert(requires { Op::functional; }, "torch.compile needs a functional() for an op that writes");
      op.versions = function_of<&Kernels<Op>::versions>;
    }
  }
  if constexpr (requires { Op::other_kind; }) op.other_kind = function_of<&Op::other_kind>;
  if constexpr (requires { Op::meta; }) op.meta = function_of<&Op::meta>;
  if constexpr (requires { Op::functional; }) op.functional = function_of<&Op::functional>;
  if constexpr (requires { Op::traced; }) op.traced = function_of<&Op::traced>;
  if constexpr (requires { Op::batched; }) op.older_batched = op.batched = function_of<&Op::batched>;
  if constexpr (requires { Op::older_batched; }) op.older_batched = function_of<&Op::older_batched>;
  if constexpr (requires { Op::kScriptSchema; }) op.script_schema = Op::kScriptSchema;
  if constexpr (requires { Op::kSeesZeroTensors; }) op.sees_zero_tensors = Op::kSeesZeroTensors;
  return op;
}

template <class... Ops>
struct Declared {
  Declared() { (declarations().push_back(declaration_of<Ops>()), ...); }
};

}  // namespace declare
}  // namespace gemscopy::ops

// Once in each op's file. The priority puts it before the registrations. Overloads are tried in this order.
#define GEMSCOPY_OPS(...) \
  [[gnu::init_priority(1000)]] const ::gemscopy::ops::declare::Declared<__VA_ARGS__> C10_ANONYMOUS_VARIABLE(declared)
