// Bumps the version counter of whatever an op writes, so that autograd notices overwritten saved tensors.
#include <ATen/core/LegacyTypeDispatch.h>
#include <torch/library.h>

#include "ops/dispatch.h"
#include "ops/route.h"

namespace gemscopy::ops {
namespace {

enum class Writes { kFirst, kLast };

// aten makes this check with the bump, after it has written.
void check_writable(at::TensorList written) {
  for (const at::Tensor& tensor : written) {
    TORCH_CHECK(!is_read_only(tensor),
                "Inplace update to inference tensor outside InferenceMode is not allowed. "
                "You can make a clone to get a normal tensor before doing inplace update.");
  }
}

template <class Op, Writes kWrites, class Signature = typename Op::Signature>
struct Versioned;

template <class Op, Writes kWrites, class Result, class... Args>
struct Versioned<Op, kWrites, Result(Args...)> {
  static Result run(c10::DispatchKeySet keys, Args... args) {
    auto& target = std::get<kWrites == Writes::kFirst ? 0 : sizeof...(Args) - 1>(std::tie(args...));
    const at::TensorList written(target);
    check_writable(written);
    {
      const at::AutoDispatchBelowADInplaceOrView guard;
      Op::handle().redispatch(keys & c10::after_ADInplaceOrView_keyset, args...);
    }
    for (const at::Tensor& tensor : written) tensor.unsafeGetTensorImpl()->bump_version();
    if constexpr (!std::is_void_v<Result>) return target;
  }
};

template <Writes kWrites, class... Ops>
void add(torch::Library& library) {
  (library.impl(Ops::name, TORCH_FN((Versioned<Ops, kWrites>::run))), ...);
}

}  // namespace

TORCH_LIBRARY_IMPL(gemscopy, ADInplaceOrView, m) {
  add<Writes::kFirst, CopyInPlace, ForeachCopy, ZeroInPlace, FillInPlace>(m);
  add<Writes::kLast, AsStridedCopyOut, LiftFreshCopyOut, ZeroOut, SplitOut, CatOut>(m);
}

}  // namespace gemscopy::ops
