// Serves aten's own ops. Everything that calls copy_, such as repeat and the view copies, follows.
#include <gemscopy/gemscopy.h>
#include <torch/library.h>

#include <mutex>

#include "ops/device.h"
#include "ops/dispatch.h"
#include "ops/dtypes.h"
#include "ops/rearrange.h"
#include "ops/test_hooks.h"
#include "ops/transfer.h"

namespace gemscopy {
namespace ops {
namespace {

using at::Tensor;
using at::TensorList;
using c10::SymIntArrayRef;

// aten's kernels also take care of these kinds of tensor, which do not have a dispatch key of their own here.
bool is_special(const Tensor& tensor) {
  static constexpr c10::DispatchKeySet kPlain =
      c10::DispatchKeySet({c10::DispatchKey::Dense, c10::DispatchKey::ADInplaceOrView,
                           c10::DispatchKey::AutogradFunctionality, c10::DispatchKey::AutocastCPU,
                           c10::DispatchKey::AutocastCUDA, c10::DispatchKey::Conjugate, c10::DispatchKey::Negative}) |
      c10::DispatchKeySet(c10::DispatchKeySet::RAW, c10::full_backend_mask);
  return !kPlain.isSupersetOf(tensor.key_set());
}

Obstacle pair_obstacle(const Tensor& dst, const Tensor& src) {
  return is_special(dst) || is_special(src) ? Reason::kTensorKind : copy_obstacle(dst, src);
}

template <class Tensors>
Obstacle first_obstacle(const Tensors& tensors, const Tensor& partner) {
  for (const Tensor& tensor : tensors) {
    if (const Obstacle obstacle = pair_obstacle(tensor, partner)) return obstacle;
  }
  return std::nullopt;
}

// Each of these names an aten op, says what keeps a call from our kernels, and runs the calls that nothing does.

struct CopyOp {
  static constexpr const char* name = "copy_";
  static Obstacle obstacle(Tensor& self, const Tensor& src, bool) { return pair_obstacle(self, src); }
  static constexpr auto run = kernel::copy_;
};

struct ZeroOp {
  static constexpr const char* name = "zero_";
  static Obstacle obstacle(Tensor& self) { return pair_obstacle(self, self); }
  static constexpr auto run = kernel::zero_;
};

struct FillOp {
  static constexpr const char* name = "fill_.Scalar";
  static Obstacle obstacle(Tensor& self, const at::Scalar&) { return pair_obstacle(self, self); }
  static constexpr auto run = kernel::fill_;
};

struct ForeachCopyOp {
  static constexpr const char* name = "_foreach_copy_";
  static Obstacle obstacle(TensorList self, TensorList src, bool) {
    for (size_t i = 0; i < std::min(self.size(), src.size()); ++i) {
      if (const Obstacle obstacle = pair_obstacle(self[i], src[i])) return obstacle;
    }
    return std::nullopt;
  }
  // aten leaves the version bumps of its foreach ops to their kernels.
  static void run(TensorList self, TensorList src, bool non_blocking) {
    kernel::foreach_copy_(self, src, non_blocking);
    for (const Tensor& tensor : self) tensor.unsafeGetTensorImpl()->bump_version();
  }
};

struct SplitOp {
  static constexpr const char* name = "split_with_sizes_copy";
  static Obstacle obstacle(const Tensor& self, SymIntArrayRef, int64_t) { return pair_obstacle(self, self); }
  static constexpr auto run = kernel::split;
};

// As with aten's on a GPU, writing bumps no version counter. FSDP2 depends on that.
struct SplitOutOp {
  static constexpr const char* name = "split_with_sizes_copy.out";
  static Obstacle obstacle(const Tensor& self, SymIntArrayRef, int64_t, TensorList out) {
    return first_obstacle(out, self);
  }
  static constexpr auto run = kernel::split_out;
};

struct CatOp {
  static constexpr const char* name = "cat";
  static Obstacle obstacle(const at::ITensorListRef& tensors, int64_t) {
    return tensors.empty() ? Obstacle() : first_obstacle(tensors, tensors.front());
  }
  static Tensor run(const at::ITensorListRef& tensors, int64_t dim) {
    if (tensors.isUnboxed()) return kernel::cat(tensors.toUnboxed(), dim);
    return kernel::cat(std::vector<Tensor>(tensors.begin(), tensors.end()), dim);
  }
};

struct CatOutOp {
  static constexpr const char* name = "cat.out";
  static Obstacle obstacle(const at::ITensorListRef& tensors, int64_t, Tensor& out) {
    return first_obstacle(tensors, out);
  }
  static Tensor& run(const at::ITensorListRef& tensors, int64_t dim, Tensor& out) {
    return kernel::cat_out(std::vector<Tensor>(tensors.begin(), tensors.end()), dim, out);
  }
};

struct PadOp {
  static constexpr const char* name = "constant_pad_nd";
  static Obstacle obstacle(const Tensor& self, SymIntArrayRef pad, const at::Scalar&) {
    return is_plain_pad(self, C10_AS_INTARRAYREF_SLOW(pad)) ? pair_obstacle(self, self) : Reason::kNotFaster;
  }
  static Tensor run(const Tensor& self, SymIntArrayRef pad, const at::Scalar& value) {
    return constant_pad(self, C10_AS_INTARRAYREF_SLOW(pad), value);
  }
};

struct RollOp {
  static constexpr const char* name = "roll";
  static Obstacle obstacle(const Tensor& self, SymIntArrayRef shifts, at::IntArrayRef dims) {
    return is_plain_roll(self, C10_AS_INTARRAYREF_SLOW(shifts), dims) ? pair_obstacle(self, self) : Reason::kNotFaster;
  }
  static Tensor run(const Tensor& self, SymIntArrayRef shifts, at::IntArrayRef dims) {
    return ops::roll(self, C10_AS_INTARRAYREF_SLOW(shifts), dims);
  }
};

// These only save host time. The calls that they leave to aten end in copy_, which serves or counts them.

struct CloneOp {
  static constexpr const char* name = "clone";
  static bool is_direct(const Tensor& self, std::optional<at::MemoryFormat>) { return !pair_obstacle(self, self); }
  static constexpr auto run = kernel::clone;
};

struct ToCopyOp {
  static constexpr const char* name = "_to_copy";
  static bool is_direct(const Tensor& self, std::optional<at::ScalarType> dtype, std::optional<at::Layout> layout,
                        std::optional<at::Device> device, std::optional<bool> pin_memory, bool,
                        std::optional<at::MemoryFormat>) {
    return !pair_obstacle(self, self) && device.value_or(self.device()) == self.device() &&
           layout.value_or(at::kStrided) == at::kStrided && !pin_memory.value_or(false) &&
           casting_between(self.scalar_type(), dtype.value_or(self.scalar_type()));
  }
  static Tensor run(const Tensor& self, std::optional<at::ScalarType> dtype, std::optional<at::Layout>,
                    std::optional<at::Device>, std::optional<bool>, bool, std::optional<at::MemoryFormat> format) {
    Tensor result = allocate_like(self, format.value_or(at::MemoryFormat::Preserve), dtype);
    transfer(result, self);
    return result;
  }
};

// Our kernel for one aten op. It keeps the kernel that it replaces, for the calls that it does not serve.
template <class Op, class Signature = std::remove_pointer_t<std::decay_t<decltype(Op::run)>>>
class Replacement;

template <class Op, class Result, class... Args>
class Replacement<Op, Result(Args...)> {
 public:
  static void add_to(torch::Library& library, c10::DispatchKey key) {
    if (!find_op("aten", Op::name).hasComputedKernelForDispatchKey(key)) return;  // a CPU build of torch
    library.impl(Op::name, [replacement = Replacement(key)](c10::DispatchKeySet keys, Args... args) -> Result {
      return replacement.call(keys, args...);
    });
  }

 private:
  explicit Replacement(c10::DispatchKey key)
      : op_(find_op("aten", Op::name)), previous_(op_.getComputedKernelForDispatchKey(key)) {}

  Result call(c10::DispatchKeySet keys, Args... args) const {
    if (Fallback::is_active()) return call_previous(keys, args...);
    if constexpr (requires { Op::is_direct(args...); }) {
      if (Op::is_direct(args...)) return Op::run(args...);
    } else {
      const Obstacle obstacle = Op::obstacle(args...);
      if (!obstacle) return Op::run(args...);
      count_fallback(*obstacle);
    }
    return call_previous(keys, args...);
  }

  Result call_previous(c10::DispatchKeySet keys, Args... args) const {
    torch::jit::Stack stack = c10::impl::boxArgs<Args...>(args...);
    previous_.callBoxed(op_, keys, &stack);
    if constexpr (std::is_reference_v<Result>) {
      return std::get<Tensor&>(std::tuple<Args...>(args...));
    } else if constexpr (!std::is_void_v<Result>) {
      return std::move(stack[0]).template to<Result>();
    }
  }

  c10::OperatorHandle op_;
  c10::SafeKernelFunction previous_;
};

struct Silence final : c10::WarningHandler {
  void process(const c10::Warning&) override {}
};

template <class... Ops>
std::unique_ptr<torch::Library> replace(c10::DispatchKey key) {
  Silence silence;  // the dispatcher warns of every kernel that is overridden
  const c10::WarningUtils::WarningHandlerGuard guard(&silence);
  auto library = std::make_unique<torch::Library>(torch::Library::IMPL, "aten", key, __FILE__, __LINE__);
  (Replacement<Ops>::add_to(*library, key), ...);
  return library;
}

std::mutex switching;
torch::Library* registrations = nullptr;  // left alone at exit, when the dispatcher may be gone

}  // namespace
}  // namespace ops

void enable() {
  using namespace ops;
  const std::lock_guard lock(switching);
  if (registrations != nullptr) return;
  const auto key = test_hooks.treats_cpu_as_gpu() ? c10::DispatchKey::CPU : c10::DispatchKey::CUDA;
  registrations = replace<CopyOp, ZeroOp, FillOp, ForeachCopyOp, SplitOp, SplitOutOp, CatOp, CatOutOp, PadOp, RollOp,
                          CloneOp, ToCopyOp>(key)
                      .release();
}

void disable() {
  const std::lock_guard lock(ops::switching);
  delete std::exchange(ops::registrations, nullptr);
}

bool is_enabled() {
  const std::lock_guard lock(ops::switching);
  return ops::registrations != nullptr;
}

}  // namespace gemscopy
