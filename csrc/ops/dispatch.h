// Typed handles of our ops, for calls that go through the dispatcher.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "ops/kernels.h"

namespace gemscopy::ops {

// An op's name as the dispatcher spells it: "name" or "name.overload".
template <size_t N>
struct OpName {
  char text[N];
  constexpr OpName(const char (&name)[N]) { std::copy_n(name, N, text); }
};

c10::OperatorHandle find_op(std::string_view space, std::string_view name);

template <OpName Name, auto* Kernel>
struct Op {
  using Signature = std::remove_pointer_t<decltype(Kernel)>;
  static constexpr const char* name = Name.text;
  static constexpr auto* kernel = Kernel;

  static const c10::TypedOperatorHandle<Signature>& handle() {
    static const auto handle = find_op("gemscopy", name).template typed<Signature>();
    return handle;
  }
};

using AsStridedCopy = Op<"as_strided_copy", &kernel::as_strided_copy>;
using AsStridedCopyOut = Op<"as_strided_copy.out", &kernel::as_strided_copy_out>;
using CopyInPlace = Op<"copy_", &kernel::copy_>;
using Copy = Op<"copy", &kernel::copy>;
using ForeachCopy = Op<"_foreach_copy_", &kernel::foreach_copy_>;
using Clone = Op<"clone", &kernel::clone>;
using LiftFreshCopy = Op<"lift_fresh_copy", &kernel::lift_fresh_copy>;
using LiftFreshCopyOut = Op<"lift_fresh_copy.out", &kernel::lift_fresh_copy_out>;
using Zero = Op<"zero", &kernel::zero>;
using ZeroOut = Op<"zero.out", &kernel::zero_out>;
using ZeroInPlace = Op<"zero_", &kernel::zero_>;
using Fill = Op<"fill.Scalar", &kernel::fill>;
using FillInPlace = Op<"fill_.Scalar", &kernel::fill_>;
using Split = Op<"split_with_sizes_copy", &kernel::split>;
using SplitOut = Op<"split_with_sizes_copy.out", &kernel::split_out>;
using Cat = Op<"cat", &kernel::cat>;
using CatOut = Op<"cat.out", &kernel::cat_out>;

// Calls `visit.operator()<Op>()` for each op that has a kernel of its own. The others are composites.
template <class Visit>
void for_each_op(const Visit& visit) {
  [&]<class... Ops>(std::tuple<Ops...>) {
    (visit.template operator()<Ops>(), ...);
  }(std::tuple<AsStridedCopy, AsStridedCopyOut, CopyInPlace, Copy, ForeachCopy, Clone, LiftFreshCopy, LiftFreshCopyOut,
               Zero, ZeroOut, ZeroInPlace, Fill, FillInPlace, Split, SplitOut, Cat, CatOut>());
}

// The public functions, for sizes that may be symbolic.
at::Tensor as_strided_copy_symint(const at::Tensor& self, c10::SymIntArrayRef size, c10::SymIntArrayRef stride,
                                  kernel::OptionalSymInt storage_offset);
std::vector<at::Tensor> split_symint(const at::Tensor& self, c10::SymIntArrayRef split_sizes, int64_t dim);

}  // namespace gemscopy::ops
