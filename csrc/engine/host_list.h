// The list job between pinned memory and one GPU, in one direction. See Note [aten on the link].
#pragma once

#include "engine/host_pair.h"
#include "engine/list.h"

namespace gemscopy::engine {

class HostList {
 public:
  // Moves nothing. The first transfer must cross the link. The operands' tensors must outlive this.
  HostList(at::ArrayRef<Transfer> transfers, bool non_blocking);

  // If not, the pieces must go one by one.
  bool is_possible() const { return is_possible_; }
  // May meet an obstacle, and then the whole list must be done again.
  Obstacle run();

 private:
  bool add(const Transfer& transfer);
  bool pays() const;

  const bool non_blocking_, is_upload_;
  const c10::Device device_;
  const Machine& machine_ = machine_of(device_);
  launch::HostMemory pinned_;  // around the last piece
  std::vector<layout::View> written_, read_;
  std::vector<layout::Casting> castings_;
  std::vector<c10::Storage> host_storages_;
  int64_t bytes_ = 0;
  bool aten_waits_ = false, is_possible_ = false;
};

}  // namespace gemscopy::engine
