#include "engine/host_pair.h"

#include "engine/dtypes.h"
#include "engine/move.h"

namespace gemscopy::engine {

bool crosses_link(const at::Tensor& dst, const at::Tensor& src) {
  if (dst.device() == src.device()) return dst.is_cpu() && is_on_host(dst) != is_on_host(src);
  return (dst.is_cpu() && src.is_cuda()) || (dst.is_cuda() && src.is_cpu());
}

Obstacle HostPair::element_obstacle() const {
  if (const Obstacle obstacle = engine::element_obstacle(dst.base, src.base)) return obstacle;
  // The CPU's vectors and its scalars differ on a float that these cannot hold, so aten's result follows its own loops.
  const bool cast_varies = !may_cast_on_gpu() && c10::isBarebonesUnsignedType(dst.base.scalar_type());
  return is_number(host_dtype()) && !cast_varies ? Obstacle() : Reason::kDtype;
}

// C++ leaves open what becomes of a float that an integer cannot hold, and the two processors differ.
bool HostPair::casts_alike() const {
  return !c10::isFloatingType(src.base.scalar_type()) || !c10::isIntegralType(dst.base.scalar_type(), false);
}

bool HostPair::is_whole_and_contiguous(const Operand& side) const {
  int64_t stride = 1;
  for (size_t i = side.sizes.size(); i-- > 0; stride *= side.sizes[i]) {
    if (side.sizes[i] != 1 && side.strides[i] != stride) return false;
  }
  return stride == count;
}

bool HostPair::is_sent_as_it_is() const {
  return is_whole_and_contiguous(host) && (non_blocking || host_dtype() == gpu_dtype());
}

int64_t HostPair::atens_gpu_bytes() const {
  if (non_blocking && host_dtype() != gpu_dtype()) return count * host.base.itemsize();
  return is_whole_and_contiguous(gpu) ? 0 : count * gpu.base.itemsize();
}

Obstacle run_on_link(Link& link, bool non_blocking, c10::function_ref<void()> carry) {
  if (!non_blocking) link.synchronize();
  try {
    carry();
  } catch (const Declined& declined) {
    link.wait();
    return declined.reason;
  } catch (...) {
    link.wait();
    throw;
  }
  if (!non_blocking) link.wait();
  return std::nullopt;
}

}  // namespace gemscopy::engine
