// The host list job, for operands. See Note [Kernels on the link].
#pragma once

#include "engine/host/pair.h"
#include "engine/jobs/list.h"

namespace gemscopy::engine {

class HostListCopier {
 public:
  // Copies nothing. The first transfer must cross the link. The operands' tensors must outlive this.
  HostListCopier(at::ArrayRef<Transfer> transfers, bool non_blocking);

  // If not, the pieces must go one by one.
  bool is_possible() const { return is_possible_; }
  void run() const;

 private:
  bool add(const Transfer& transfer);
  bool may_overlap() const;
  bool is_faster();

  const bool non_blocking_, is_upload_;
  const c10::Device device_;
  const Executor& executor_ = executor_of(device_);
  const plan::HostListThresholds& tuned_ = executor_.tuning.host_list;
  launch::HostMemory pinned_;  // around the last piece
  std::vector<layout::View> written_, read_;
  std::vector<layout::Casting> castings_;
  std::vector<const c10::Storage*> host_storages_;
  layout::FlatCopies rows_;  // of the pieces that the copy engine can take
  int64_t bytes_ = 0;
  bool is_flat_ = true, has_only_rows_ = true, aten_launches_for_each_ = true, aten_waits_ = false;
  bool is_by_kernels_ = false, is_possible_ = false;
};

}  // namespace gemscopy::engine
