#include "engine/tensors/obstacles.h"

#include "engine/tensors/dtypes.h"

namespace gemscopy::engine {
namespace {

// Only memory from outside torch can be misaligned.
[[gnu::always_inline]] inline bool is_misaligned(const at::Tensor& tensor) {
  return (reinterpret_cast<uint64_t>(tensor.storage().data()) & (tensor.itemsize() - 1)) != 0;
}

bool has_lazy_bit(const at::Tensor& tensor) { return tensor.is_conj() || tensor.is_neg(); }

// The cast that resolves the lazy bits, if there is one. None of our casts takes 16 bytes.
std::optional<int> sign_flips(const at::Tensor& dst, const at::Tensor& src) {
  using enum at::ScalarType;
  if (dst.dtype() != src.dtype() || dst.is_alias_of(src)) return std::nullopt;
  const bool negates = dst.is_neg() != src.is_neg(), conjugates = dst.is_conj() != src.is_conj();
  if (!negates && !conjugates) return cast_between(src.scalar_type(), dst.scalar_type());
  if (!is_one_of<Half, BFloat16, Float, Double, ComplexFloat>(dst.scalar_type())) return std::nullopt;
  const int flips = (negates != conjugates) | (negates && dst.is_complex()) << 1;
  return layout::cast_between(layout::Kind::kSigns, static_cast<layout::Kind>(flips));
}

}  // namespace

bool crosses_link(const at::Tensor& dst, const at::Tensor& src) {
  if (!dst.has_storage() || !src.has_storage()) return false;
  if (dst.device() == src.device()) return dst.is_cpu() && is_on_host(dst) != is_on_host(src);
  return (dst.is_cpu() && src.is_cuda()) || (dst.is_cuda() && src.is_cpu());
}

Obstacle element_obstacle(const at::Tensor& dst, const at::Tensor& src) {
  if (has_lazy_bit(dst) || has_lazy_bit(src)) return Reason::kConjOrNeg;
  if (!cast_between(src.scalar_type(), dst.scalar_type())) return Reason::kDtype;
  if (is_misaligned(dst) || is_misaligned(src)) return Reason::kMisaligned;
  return std::nullopt;
}

Obstacle copy_obstacle(const at::Tensor& dst, const at::Tensor& src) {
  if (dst.device() != src.device() || (dst.is_cpu() && crosses_link(dst, src))) return Reason::kCrossDevice;
  const Obstacle obstacle = executor_of(dst.device()).obstacle;
  return obstacle ? obstacle : element_obstacle(dst, src);
}

Obstacle lazy_copy_obstacle(const at::Tensor& dst, const at::Tensor& src) {
  const Obstacle obstacle = copy_obstacle(dst, src);
  if (obstacle != Reason::kConjOrNeg || !sign_flips(dst, src)) return obstacle;
  return is_misaligned(dst) || is_misaligned(src) ? Reason::kMisaligned : Obstacle();
}

layout::Casting casting_between(const at::Tensor& dst, const at::Tensor& src, const Executor& executor) {
  if (has_lazy_bit(dst) || has_lazy_bit(src)) return {*sign_flips(dst, src)};
  const int cast = *cast_between(src.scalar_type(), dst.scalar_type());
  return {cast, cast != layout::kRaw && executor.saturates_e4m3};
}

}  // namespace gemscopy::engine
