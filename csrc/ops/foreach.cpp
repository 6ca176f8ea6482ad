// _foreach_copy_.
#include <ATen/native/ForeachUtils.h>
#include <ATen/ops/_foreach_copy_ops.h>

#include "engine/host/list_copier.h"
#include "engine/tensors/same_kind.h"
#include "layout/overlap.h"
#include "ops/common/derivatives.h"

namespace gemscopy::ops {
namespace {

constexpr size_t kLongList = 32;

void check_same_length(TensorList self, TensorList src) {
  TORCH_CHECK(!self.empty() && self.size() == src.size(),
              "gemscopy: self and src must be equally long and not empty, but hold ", self.size(), " and ", src.size(),
              " tensors");
}

void copy_one_by_one(TensorList self, TensorList src, bool non_blocking) {
  check_same_length(self, src);
  for (size_t i = 0; i < self.size(); ++i) {
    Tensor dst = self[i];
    gemscopy::copy_(dst, src[i], non_blocking);
  }
}

bool has_one_dtype(TensorList tensors) {
  return std::ranges::all_of(tensors, [&](const Tensor& tensor) { return tensor.dtype() == tensors[0].dtype(); });
}

// Whether aten's fused kernel has this pair, and casts it as copy_ does. It clamps a float where copy_ wraps to uint8.
bool fuses_as_copy_casts(at::ScalarType dst, at::ScalarType src) {
  using enum at::ScalarType;
  const auto is_fused = [](at::ScalarType dtype) {
    return is_classic(dtype) || is_one_of<Float8_e4m3fn, Float8_e5m2, Float8_e4m3fnuz, Float8_e5m2fnuz>(dtype);
  };
  return is_fused(dst) && is_fused(src) && !(dst == Byte && at::isFloatingType(src));
}

bool are_laid_out_alike(const Tensor& a, const Tensor& b) {
  return a.sizes() == b.sizes() && a.is_non_overlapping_and_dense() &&
         (a.strides() == b.strides() || (a.is_contiguous() && b.is_contiguous() && a.numel() != 0));
}

// Whether each pair is one flat copy, of the same kind as the first.
bool are_flat(TensorList self, TensorList src) {
  if (copy_obstacle(self[0], src[0])) return false;
  const SameKindAs is_like_dst(self[0]), is_like_src(src[0]);
  for (size_t i = 0; i < self.size(); ++i) {
    if (!is_like_dst(self[i]) || !is_like_src(src[i]) || !are_laid_out_alike(self[i], src[i])) return false;
  }
  return true;
}

// Declines if they overlap.
void copy_flat(TensorList self, TensorList src) {
  c10::SmallVector<layout::Bytes, 64> written, read;
  const bool is_raw = self[0].dtype() == src[0].dtype();
  run_list(self[0], src[0], [&](ListBuilder& list) {
    for (auto* bytes : {&written, &read}) bytes->reserve(self.size());
    for (size_t i = 0; i < self.size(); ++i) {
      const int64_t count = self[i].numel();
      if (count == 0) continue;
      const uint64_t to = address_to_write(self[i]), from = address_to_read(src[i]);
      if (to == from && is_raw) continue;
      list.copy_rows(to, from, count);
      written.push_back({to, to + count * self[i].itemsize()});
      read.push_back({from, from + count * src[i].itemsize()});
    }
    if (layout::any_overlap(written, read)) throw Declined{Reason::kOverlap};
  });
}

// aten has a fused kernel for lists whose pairs are dense and laid out alike. For the rest it calls copy_ on each pair.
struct ForeachCopy {
  using Aten = at::_ops::_foreach_copy_;
  static constexpr char kSchema[] = "_foreach_copy_(Tensor(a!)[] self, Tensor[] src, bool non_blocking=False) -> ()";
  static constexpr char kScriptSchema[] =
      "_foreach_copy_._script(Tensor[] dsts, Tensor[] srcs, bool non_blocking=False) -> ()";
  TensorList self, src;
  bool non_blocking;
  bool is_flat, is_fused = false;
  std::optional<HostListCopier> host_copier;

  ForeachCopy(TensorList self, TensorList src, bool non_blocking) : self(self), src(src), non_blocking(non_blocking) {
    check_same_length(self, src);
    is_flat = are_flat(self, src);
    for (size_t i = 0; i < self.size(); ++i) {
      if (!is_flat || &storage_of(self[i]) == &storage_of(src[i])) check_copy(self[i], src[i]);
    }
  }

  static bool is_host_copy(TensorList self, TensorList src, bool) {
    return !self.empty() && !src.empty() && crosses_link(self[0], src[0]);
  }

  // A long list that starts as one that aten would fuse is taken to be one.
  static Obstacle early_obstacle(TensorList self, TensorList src, bool) {
    if (self.size() < kLongList || src.empty() || !self[0].is_cuda() || !are_laid_out_alike(self[0], src[0])) return {};
    return fuses_as_copy_casts(self[0].scalar_type(), src[0].scalar_type()) ? Obstacle() : Reason::kDtype;
  }

  Route route() {
    const size_t kinds = is_flat ? 1 : self.size();
    if (std::ranges::any_of(self.slice(0, kinds), is_read_only)) return Reason::kInvalid;
    if (crosses_link(self[0], src[0]))
      return Route::in_parts_if(!host_copier.emplace(transfers(), non_blocking).is_possible());
    is_fused = self[0].is_cuda() &&
               (is_flat || (has_one_dtype(self) && has_one_dtype(src) &&
                            at::native::_check_tensors_share_device_and_dtype({self, src}, /*skip_dtype_check=*/true) &&
                            at::native::_check_tensors_share_sizes_and_strides({self, src})));
    if (is_fused && !fuses_as_copy_casts(self[0].scalar_type(), src[0].scalar_type())) return Reason::kDtype;
    for (size_t i = 0; i < kinds; ++i) {
      const Obstacle obstacle = (is_fused ? kernel_obstacle : copy_kernel_obstacle)(self[i], src[i]);
      if (obstacle) return is_fused ? Route(obstacle) : Route::in_parts_if(true);
    }
    return {};
  }

  std::vector<Transfer> transfers() const {
    std::vector<Transfer> pairs;
    pairs.reserve(self.size());
    for (size_t i = 0; i < self.size(); ++i) pairs.push_back({self[i], src[i]});
    return pairs;
  }

  void run() const {
    if (!is_flat || attempt([&] { copy_flat(self, src); })) transfer_in_order(transfers(), non_blocking);
  }

  void run_as_aten() {
    host_copier ? host_copier->run() : run();
    for (const Tensor& written : self) {
      is_fused ? written.unsafeGetTensorImpl()->bump_version() : bump_as_nested_op(written);
    }
  }

  static void derivative(DispatchKeySet keys, TensorList self, TensorList src, bool non_blocking) {
    if (!needs_grad(self) && !needs_grad(src) && !has_tangent(self) && !has_tangent(src)) {
      return below_autograd<ForeachCopy>(keys, self, src, non_blocking);
    }
    check_same_length(self, src);
    for (size_t i = 0; i < self.size(); ++i) {
      check_broadcast(self[i], src[i]);
      torch::autograd::check_inplace(self[i], self[i].requires_grad() || src[i].requires_grad());
    }
    copy_one_by_one(self, src, non_blocking);
  }

  // Each transform knows copy_. The tracer would drop an op that returns nothing.
  static constexpr auto &functional = copy_one_by_one, &traced = copy_one_by_one, &batched = copy_one_by_one;
};

GEMSCOPY_OPS(ForeachCopy);

}  // namespace
}  // namespace gemscopy::ops

namespace gemscopy {

using namespace ops;

void foreach_copy_(TensorList self, TensorList src, bool non_blocking) {
  handle<ForeachCopy>().call(self, src, non_blocking);
}

}  // namespace gemscopy
