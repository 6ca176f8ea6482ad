// _foreach_copy_.
#include <ATen/native/ForeachUtils.h>
#include <ATen/ops/_foreach_copy_ops.h>

#include "ops/checks.h"
#include "ops/dtypes.h"
#include "ops/kernels.h"
#include "ops/stand_in.h"
#include "ops/transfer.h"

namespace gemscopy::ops::kernel {
namespace {

bool has_one_dtype(at::TensorList tensors) {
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

// aten has a fused kernel for lists whose pairs are dense and laid out alike. For the rest it calls copy_ on each pair.
struct ForeachCopy {
  using Aten = at::_ops::_foreach_copy_;
  at::TensorList self, src;
  bool non_blocking;
  bool is_fused = false;

  ForeachCopy(at::TensorList self, at::TensorList src, bool non_blocking)
      : self(self), src(src), non_blocking(non_blocking) {
    check_same_length(self, src);
    for (size_t i = 0; i < self.size(); ++i) check_copy(self[i], src[i]);
  }

  Route route() {
    if (std::ranges::any_of(self, is_read_only)) return Reason::kInvalid;
    is_fused = self[0].is_cuda() && has_one_dtype(self) && has_one_dtype(src) &&
               at::native::_check_tensors_share_device_and_dtype({self, src}, /*skip_dtype_check=*/true) &&
               at::native::_check_tensors_share_sizes_and_strides({self, src});
    if (is_fused && !fuses_as_copy_casts(self[0].scalar_type(), src[0].scalar_type())) return Reason::kDtype;
    for (size_t i = 0; i < self.size(); ++i) {
      const Obstacle obstacle = (is_fused ? kernel_obstacle : copy_kernel_obstacle)(self[i], src[i]);
      if (obstacle) return is_fused ? Route(obstacle) : Route::in_parts_if(true);
    }
    return {};
  }

  void run() const {
    std::vector<Transfer> transfers;
    transfers.reserve(self.size());
    for (size_t i = 0; i < self.size(); ++i) transfers.push_back({self[i], src[i]});
    transfer_in_order(transfers, non_blocking);
  }

  void run_as_aten() const {
    run();
    for (const Tensor& written : self)
      is_fused ? written.unsafeGetTensorImpl()->bump_version() : bump_as_nested_op(written);
  }
};

const Served<ForeachCopy> served;

}  // namespace

void foreach_copy_(at::TensorList self, at::TensorList src, bool non_blocking) {
  ForeachCopy(self, src, non_blocking).run();
}

}  // namespace gemscopy::ops::kernel
