// The list job between pinned memory and one GPU, in one direction. See Note [Kernels on the link].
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
  bool may_overlap() const;
  bool choose();
  layout::Crossing crossing(size_t i) const { return {written_[i], read_[i], castings_[i], is_upload_}; }
  void run_by_kernels() const;

  const bool non_blocking_, is_upload_;
  const c10::Device device_;
  const Machine& machine_ = machine_of(device_);
  launch::HostMemory pinned_;  // around the last piece
  std::vector<layout::View> written_, read_;
  std::vector<layout::Casting> castings_;
  std::vector<const c10::Storage*> host_storages_;
  launch::FlatCopies rows_;  // of the pieces that the copy engine can take
  int64_t bytes_ = 0;
  bool is_flat_ = true, has_only_rows_ = true, aten_launches_for_each_ = true, aten_waits_ = false;
  bool is_by_kernels_ = false, is_possible_ = false;
};

}  // namespace gemscopy::engine
