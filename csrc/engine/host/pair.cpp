#include "engine/host/pair.h"

#include <cfenv>

#include "engine/tensors/dtypes.h"

namespace gemscopy::engine {
namespace {

// Whether this thread rounds as the GPU does: to the nearest, and keeping denormals. torch.set_flush_denormal ends
// that.
bool rounds_by_default() {
  volatile float denormal = std::numeric_limits<float>::denorm_min();
  denormal = denormal * 2;
  return denormal != 0 && std::fegetround() == FE_TONEAREST;
}

}  // namespace

Launches launches_allowed(const Link& link, bool aten_launches) {
  if (link.is_on_default_stream() && (aten_launches || link.gpu().has_loaded_all())) return Launches::kAny;
  return aten_launches ? Launches::kAsAten : Launches::kNone;
}

Obstacle HostPair::element_obstacle() const {
  if (const Obstacle obstacle = engine::element_obstacle(dst.base, src.base)) return obstacle;
  // Then aten's result follows its own loops. Their vectors and scalars differ on a float that these cannot hold, and
  // each of their threads has its own way to round.
  const bool cast_varies =
      !may_cast_on_gpu() && (c10::isBarebonesUnsignedType(dst.base.scalar_type()) || !rounds_by_default());
  return is_number(host_dtype()) && !cast_varies ? Obstacle() : Reason::kDtype;
}

bool HostPair::casts_alike() const {
  const at::ScalarType from = src.base.scalar_type(), to = dst.base.scalar_type();
  if (from == to || (!c10::isFloatingType(from) && !c10::isFloatingType(to))) return true;
  // C++ leaves open what becomes of a float that an integer cannot hold, and the two processors differ.
  if (c10::isIntegralType(to, /*includeBool=*/false)) return false;
  // An Arm CPU rounds this once, and the GPU twice.
  return !(from == at::kDouble && to == at::kHalf) && rounds_by_default();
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

}  // namespace gemscopy::engine
