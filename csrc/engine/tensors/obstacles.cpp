#include "engine/tensors/obstacles.h"

#include "engine/tensors/dtypes.h"

namespace gemscopy::engine {
namespace {

// Only memory from outside torch can be misaligned.
[[gnu::always_inline]] inline bool is_misaligned(const at::Tensor& tensor) {
  return (reinterpret_cast<uint64_t>(tensor.storage().data()) & (tensor.itemsize() - 1)) != 0;
}

}  // namespace

bool crosses_link(const at::Tensor& dst, const at::Tensor& src) {
  if (!dst.has_storage() || !src.has_storage()) return false;
  if (dst.device() == src.device()) return dst.is_cpu() && is_on_host(dst) != is_on_host(src);
  return (dst.is_cpu() && src.is_cuda()) || (dst.is_cuda() && src.is_cpu());
}

Obstacle element_obstacle(const at::Tensor& dst, const at::Tensor& src) {
  if (dst.is_conj() || dst.is_neg() || src.is_conj() || src.is_neg()) return Reason::kConjOrNeg;
  if (!cast_between(src.scalar_type(), dst.scalar_type())) return Reason::kDtype;
  if (is_misaligned(dst) || is_misaligned(src)) return Reason::kMisaligned;
  return std::nullopt;
}

Obstacle copy_obstacle(const at::Tensor& dst, const at::Tensor& src) {
  if (dst.device() != src.device() || (dst.is_cpu() && crosses_link(dst, src))) return Reason::kCrossDevice;
  const Obstacle obstacle = executor_of(dst.device()).obstacle;
  return obstacle ? obstacle : element_obstacle(dst, src);
}

layout::Casting casting_between(const at::Tensor& dst, const at::Tensor& src, const Executor& executor) {
  const int cast = *cast_between(src.scalar_type(), dst.scalar_type());
  return {cast, cast != layout::kRaw && executor.saturates_e4m3};
}

}  // namespace gemscopy::engine
