// The host list job: many copies between pinned memory and one GPU, in one direction and in any order.
#pragma once

#include "plan/host/queue.h"

namespace gemscopy::plan {

#define GEMSCOPY_LIST(X) X(fewest_pieces, kFixed, 4)
GEMSCOPY_THRESHOLDS(HostListThresholds, LinkThresholds);
#undef GEMSCOPY_LIST

struct HostListJob {
  HostQueue& queue;
  bool is_upload;
  std::span<const View> written, read;
  std::span<const Casting> castings;
  const FlatCopies* rows;  // the same list, or null if some piece is more than long rows
  bool may_launch;         // it must, without rows

  static constexpr char kName[] = "host_list";
  using Thresholds = HostListThresholds;
  static std::span<const Choice<HostListJob>> choices();
  void add_best(const Thresholds& tuned, Plan& plan) const;
  void describe(std::ostream& text) const;
};

}  // namespace gemscopy::plan
