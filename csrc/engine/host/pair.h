// Two operands, of which one is in the host's memory and one in a GPU's, and what aten's copy_ does with them.
//
// Note [aten on the link]
// aten can only memcpy. Unless the copy is flat, it makes both sides contiguous in temporaries, and casts on the CPU if
// the call blocks and on the GPU if not. Programs depend on what follows from that: whose rounding a cast has, how much
// of the GPU's memory it takes, and that the host's memory is free on return unless it was sent as it is.
//
// Note [Kernels on the link]
// aten launches one kernel if it has a temporary on the GPU, and otherwise none. A kernel can wait for two things that
// a memcpy does not: its own loading (Note [Loading]), and free SMs, of which a matmul leaves none. Programs put a copy
// on a side stream so that it runs beside such work. So there we launch no more often than aten, and the CPU does the
// rest.
#pragma once

#include "engine/host/link.h"
#include "engine/tensors/obstacles.h"
#include "engine/tensors/operand.h"

namespace gemscopy::engine {

// See Note [Kernels on the link].
enum class Launches { kNone, kAsAten, kAny };
Launches launches_allowed(const Link& link, bool aten_launches);

struct HostPair {
  const Operand &dst, &src;
  bool non_blocking;
  bool is_upload = is_on_host(src.base);
  const Operand &host = is_upload ? src : dst, &gpu = is_upload ? dst : src;
  int64_t count = c10::multiply_integers(dst.sizes);

  at::ScalarType host_dtype() const { return host.base.scalar_type(); }
  at::ScalarType gpu_dtype() const { return gpu.base.scalar_type(); }
  int64_t bytes() const { return count * std::max(dst.base.itemsize(), src.base.itemsize()); }
  Obstacle element_obstacle() const;

  bool may_cast_on_gpu() const { return non_blocking || casts_alike(); }
  bool may_cast_on_cpu() const { return !non_blocking || casts_alike(); }
  // For a copy that is not flat: whether aten makes no pass over the host's memory, and the GPU memory that it takes.
  bool is_sent_as_it_is() const;
  int64_t atens_gpu_bytes() const;

 private:
  bool casts_alike() const;
  bool is_whole_and_contiguous(const Operand& side) const;
};

}  // namespace gemscopy::engine
