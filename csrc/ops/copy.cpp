// copy_ and its overloads, and the functional copy.
#include <ATen/MemoryOverlap.h>
#include <ATen/ops/copy.h>
#include <ATen/ops/empty_like.h>
#include <torch/csrc/autograd/functions/tensor.h>

#include "engine/host/copier.h"
#include "ops/common/derivatives.h"

namespace gemscopy::ops {
namespace {

// Autograd sums the source's gradient over the broadcast dimensions.
struct CopyBackward final : Backward<torch::autograd::CopyBackwards> {
  std::string name() const override { return "torch::autograd::CopyBackwards"; }

  variable_list apply(variable_list&& grads) override {
    if (!grads[0].defined()) return variable_list(2);
    return {task_should_compute_output(0) ? gemscopy::zero(grads[0]) : Tensor(),
            task_should_compute_output(1) ? converted(grads[0], src_options) : Tensor()};
  }
};

void copy_tangent(const Tensor& self, const Tensor& src) {
  Tensor own = tangent(self);
  if (!own.defined()) {
    own = tangent(src).new_empty_symint(self.sym_sizes(), self.options());
    set_tangent(self, gemscopy::copy_(own, tangent(src)), /*in_place=*/true);
  } else if (has_tangent(src)) {
    gemscopy::copy_(own, tangent(src));
  } else {
    gemscopy::zero_(own);
  }
}

struct CopyInPlace {
  using Aten = at::_ops::copy_;
  static constexpr char kSchema[] = "copy_(Tensor(a!) self, Tensor src, bool non_blocking=False) -> Tensor(a!)";
  static constexpr bool kSeesZeroTensors = true;  // aten does not check the shape of such a source
  Tensor& self;
  const Tensor& src;
  bool non_blocking;
  std::optional<HostCopier> host_copier;

  CopyInPlace(Tensor& self, const Tensor& src, bool non_blocking) : self(self), src(src), non_blocking(non_blocking) {
    if (!has_zero_tensor()) check_copy(self, src);
  }

  bool has_zero_tensor() const { return self._is_zerotensor() || src._is_zerotensor(); }

  static bool is_host_copy(const Tensor& self, const Tensor& src, bool) { return crosses_link(self, src); }

  Route route() {
    if (!crosses_link(self, src)) return copy_kernel_obstacle(self, src);
    return host_copier.emplace(self, src, non_blocking, HostCopier::kOverride).obstacle();
  }

  Tensor& run_as_aten() {
    try {
      if (!host_copier) return run();
    } catch (const c10::OutOfMemoryError&) {
      throw Declined{Reason::kOverlap};  // aten takes no temporary for one, and nothing has been written
    }
    host_copier->run();
    return self;
  }

  Tensor& run() const {
    if (has_zero_tensor()) {
      const Fallback fallback(Reason::kTensorKind);
      return self.copy_(src, non_blocking);
    }
    transfer(self, src, non_blocking);
    return self;
  }

  static Tensor& derivative(DispatchKeySet keys, Tensor& self, const Tensor& src, bool non_blocking) {
    const bool differentiable = torch::autograd::isDifferentiableType(self.scalar_type());
    NodePointer node;
    if (differentiable && (needs_grad(self) || needs_grad(src))) {
      torch::autograd::check_inplace(self, true);
      const auto backward = backward_of<CopyBackward>({self, src});
      backward->src_options = src.options();
      node = backward;
    }
    below_autograd<CopyInPlace>(keys, self, src, non_blocking);
    if (node) rebase_history(self, std::move(node));
    if (differentiable && (has_tangent(self) || has_tangent(src))) copy_tangent(self, src);
    return self;
  }

  // See Note [Functional twins]. The twin gets a blank, since `copy` of a view would copy its whole storage.
  static Tensor& functional(Tensor& self, const Tensor& src, bool non_blocking) {
    return self.copy_(gemscopy::copy(at::empty_like(self), src, non_blocking));
  }
};

struct CopyTensor {
  static constexpr char kSchema[] = "copy_.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!)";
  static Tensor& compose(Tensor& self, const Tensor& other) { return gemscopy::copy_(self, other); }
};

struct CopyInt {
  static constexpr char kSchema[] = "copy_.int(Tensor(a!) self, int other) -> Tensor(a!)";
  static Tensor& compose(Tensor& self, int64_t other) { return gemscopy::fill_(self, other); }
};

struct CopyFloat {
  static constexpr char kSchema[] = "copy_.float(Tensor(a!) self, float other) -> Tensor(a!)";
  static Tensor& compose(Tensor& self, double other) { return gemscopy::fill_(self, other); }
};

struct FunctionalCopy {
  using Aten = at::_ops::copy;
  static constexpr char kSchema[] = "copy(Tensor self, Tensor src, bool non_blocking=False) -> Tensor";
  const Tensor &self, &src;
  bool non_blocking;

  Tensor run() const {
    check_broadcast(self, src);
    Tensor result;
    if (at::has_internal_overlap(self) == at::MemOverlap::Yes) {
      result = allocate_like(self);
    } else {
      // The result is the same view of a copy of the whole storage.
      const int64_t length = self.storage().nbytes() / self.itemsize();
      const Tensor storage = allocate({length}, self.scalar_type(), self.device());
      if (!self.is_non_overlapping_and_dense() || self.numel() != length) transfer(storage, {self, {length}, {1}, 0});
      result = Operand(storage, self.sizes(), self.strides(), length == 0 ? 0 : self.storage_offset()).as_tensor();
    }
    transfer(result, src, non_blocking);
    return result;
  }

  static Tensor derivative(DispatchKeySet keys, const Tensor& self, const Tensor& src, bool non_blocking) {
    refuse_tangents(self, "gemscopy::copy");
    refuse_tangents(src, "gemscopy::copy");
    Tensor result = below_autograd<FunctionalCopy>(keys, self, src, non_blocking);
    if (torch::autograd::isDifferentiableType(result.scalar_type()) && (needs_grad(self) || needs_grad(src))) {
      set_history(result, backward_of<torch::autograd::NotImplemented>({self, src}, "gemscopy::copy"));
    }
    return result;
  }

  static Tensor other_kind(const Tensor& self, const Tensor& src, bool non_blocking) {
    const c10::Layout layout = self.layout();
    TORCH_CHECK(layout == c10::kStrided || layout == c10::kSparse || layout == c10::kMkldnn,
                "gemscopy.copy: self has layout ", layout, ", on which aten's copy crashes");
    const Fallback fallback(Reason::kTensorKind);
    return at::copy(self, src, non_blocking);
  }
};

GEMSCOPY_OPS(CopyInPlace, CopyTensor, CopyInt, CopyFloat, FunctionalCopy);

}  // namespace
}  // namespace gemscopy::ops

namespace gemscopy {

using namespace ops;

Tensor& copy_(Tensor& self, const Tensor& src, bool non_blocking) {
  return handle<CopyInPlace>().call(self, src, non_blocking);
}

Tensor copy(const Tensor& self, const Tensor& src, bool non_blocking) {
  return handle<FunctionalCopy>().call(self, src, non_blocking);
}

}  // namespace gemscopy
