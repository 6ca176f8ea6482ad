#include "ops/common/route.h"

namespace gemscopy::ops {
namespace {

bool is_flat_copy(const Tensor& dst, const Tensor& src) {
  if (dst.dtype() != src.dtype() || dst.numel() != src.numel() || !dst.is_non_overlapping_and_dense()) return false;
  for (int64_t dim = -src.dim(); dim < 0; ++dim) {
    if (src.size(dim) > 1 && src.stride(dim) != dst.stride(dim)) return false;
  }
  return true;
}

[[gnu::always_inline]] inline Obstacle obstacle_of_kind(const Tensor& tensor) {
  using Key = c10::DispatchKey;
  // Zero tensors, named ones and subclasses reach the same kernels as plain ones.
  static constexpr c10::DispatchKeySet kPlain =
      c10::DispatchKeySet({Key::Dense, Key::ADInplaceOrView, Key::AutogradFunctionality, Key::AutocastCPU,
                           Key::AutocastCUDA, Key::Conjugate, Key::Negative}) |
      c10::DispatchKeySet(c10::DispatchKeySet::RAW, c10::full_backend_mask);
  if (!tensor.defined()) return Reason::kInvalid;
  if (!kPlain.isSupersetOf(tensor.key_set()) || !tensor.unsafeGetTensorImpl()->unsafe_storage())
    return Reason::kTensorKind;
  if (tensor.dim() > kMostDimsInAten || !is_inside_storage(tensor)) return Reason::kInvalid;
  return std::nullopt;
}

}  // namespace

Obstacle kind_obstacle(const Tensor& tensor) { return obstacle_of_kind(tensor); }

Obstacle kind_obstacle(TensorList tensors) {
  for (const Tensor& tensor : tensors) {
    if (const Obstacle obstacle = obstacle_of_kind(tensor)) return obstacle;
  }
  return std::nullopt;
}

bool is_out_of_sight(const Tensor& tensor) {
  if (!c10::default_included_set.isSupersetOf(c10::impl::tls_local_dispatch_key_set().included_)) return false;
  return !obstacle_of_kind(tensor) && !(tensor.requires_grad() && at::GradMode::is_enabled()) &&
         !tensor._fw_grad(/*level=*/0).defined();
}

Obstacle kernel_obstacle(const Tensor& dst, const Tensor& src) {
  if (const Obstacle obstacle = copy_obstacle(dst, src)) return obstacle;
  return is_copyable(dst.scalar_type()) ? Obstacle() : Reason::kDtype;
}

Obstacle copy_kernel_obstacle(const Tensor& dst, const Tensor& src) {
  if (const Obstacle obstacle = lazy_copy_obstacle(dst, src)) return obstacle;
  if (!is_copyable(dst.scalar_type())) return Reason::kDtype;
  return (is_foreign(dst) || is_foreign(src)) && is_flat_copy(dst, src) ? Reason::kForeignMemory : Obstacle();
}

Obstacle fill_kernel_obstacle(const Tensor& dst, const at::Scalar& value) {
  if (const Obstacle obstacle = copy_obstacle(dst, dst)) return obstacle;
  return is_number(dst.scalar_type()) && element_of(value, dst.scalar_type()) ? Obstacle() : Reason::kDtype;
}

Obstacle remap_obstacle(const RemapBuilder& job) {
  static_assert(kMostDimsInAten <= layout::Remap::kMostDims);
  if (const Obstacle obstacle = kernel_obstacle(job.src, job.src)) return obstacle;
  return job.obstacle();
}

Obstacle sum_order_obstacle(c10::Device device) {
  constexpr int kNewestReadTorch = 216;
  return executor_of(device).torch_version > kNewestReadTorch ? Reason::kTorchVersion : Obstacle();
}

Obstacle upload_obstacle(TensorList tensors, int64_t rows, int weight) {
  if (tensors.empty() || !tensors[0].defined()) return std::nullopt;
  const plan::ListThresholds& tuned = executor_of(tensors[0].device()).tuning.list;
  const int64_t pieces = weight * tensors.size();
  if (!plan::is_host_bound(pieces, 0, rows, tuned)) return std::nullopt;
  int64_t count = 0;
  for (const Tensor& tensor : tensors) {
    if (!tensor.is_contiguous()) return std::nullopt;
    count += tensor.numel();
  }
  const bool is_slower = count != 0 && plan::is_host_bound(pieces, count * tensors[0].itemsize(), rows, tuned);
  return is_slower ? Reason::kNotFaster : Obstacle();
}

bool fits_atens_ints(at::IntArrayRef sizes) {
  int count = 1;
  return std::ranges::all_of(sizes,
                             [&](int64_t size) { return size > 0 && !__builtin_mul_overflow(count, size, &count); });
}

bool is_copied_in_parts(const Tensor& src) { return is_foreign(src) || kernel_obstacle(src, src); }

void bump_as_nested_op(const Tensor& written) {
  if (is_tracking_nested_ops()) written.unsafeGetTensorImpl()->bump_version();
}

}  // namespace gemscopy::ops
