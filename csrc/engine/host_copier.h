// Takes a crossing's bytes over the link, in stream order. A kernel that does not load throws Declined.
#pragma once

#include "engine/link.h"
#include "plan/link_rules.h"

namespace gemscopy::engine {

class HostCopier {
 public:
  // What the CPU does with the host's elements on their way through the pinned chunks. See Note [Pipeline].
  struct Staging {
    at::ScalarType host_dtype, dtype;
    int threads;
  };

  // It takes at most `spare_bytes` of the GPU's memory.
  HostCopier(const Machine& machine, c10::Device device, int64_t spare_bytes)
      : machine_(machine), device_(device), spare_bytes_(spare_bytes) {}

  plan::Carrier carrier_of(const layout::Crossing& pinned) const;

  // The GPU reads or writes pinned memory in place. Nothing waits for it.
  void copy_in_place(const layout::Crossing& pinned) const;
  // It is done with the host's memory on return. Throws Declined if there is no pinned memory for the chunks.
  void copy_staged(const layout::Crossing& crossing, const Staging& staging) const;

 private:
  using Copier = c10::function_ref<void(const layout::Crossing&)>;

  void copy_by_kernels(const layout::Crossing& pinned) const;
  // The temporary has elements of this width. `to_or_from_it` brings them over the link, and a kernel does the rest.
  void copy_through_temporary(const layout::Crossing& crossing, int width, layout::Casting on_gpu,
                              Copier to_or_from_it) const;

  const Machine& machine_;
  c10::Device device_;
  int64_t spare_bytes_;
};

}  // namespace gemscopy::engine
