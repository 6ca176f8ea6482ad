// Takes a crossing's bytes over the link, in stream order. A kernel that does not load throws Declined.
#pragma once

#include "engine/link.h"
#include "plan/link_rules.h"

namespace gemscopy::engine {

class Porter {
 public:
  // It takes at most `spare_bytes` of the GPU's memory.
  Porter(const Machine& machine, c10::Device device, int64_t spare_bytes)
      : machine_(machine), device_(device), spare_bytes_(spare_bytes) {}

  // The GPU reads or writes pinned memory in place. Nothing waits for it.
  void carry(const layout::Crossing& pinned) const;

  // The CPU fills or drains chunks of `wire` elements while others travel, and casts if the host's are not of that
  // dtype. It is done with the host's memory on return.
  void carry_in_chunks(const layout::Crossing& crossing, at::ScalarType host_dtype, at::ScalarType wire,
                       Staging::Ring& ring) const;

 private:
  void carry_by_kernels(const layout::Crossing& pinned) const;
  void carry_through_temporary(const layout::Crossing& pinned) const;

  const Machine& machine_;
  c10::Device device_;
  int64_t spare_bytes_;
};

}  // namespace gemscopy::engine
