#include "engine/list.h"

#include "engine/move.h"
#include "layout/overlap.h"
#include "plan/planner.h"

namespace gemscopy::engine {
namespace {

// False if some piece cannot run on our kernels. Then nothing has been written.
bool launch_together(at::ArrayRef<Transfer> transfers) {
  const c10::Device device = transfers[0].dst.base.device();
  const Machine& machine = machine_of(device);
  if (machine.obstacle) return false;
  plan::ListPlanner planner(machine.thresholds);
  for (const auto& [dst, src] : transfers) {
    if (dst.base.device() != device || src.base.device() != device || element_obstacle(dst.base, src.base)) {
      return false;
    }
    if (dst.is_empty()) continue;
    const layout::View written = dst.to_write();  // first, since it may move a copy-on-write storage
    planner.add(normal_form(dst.base, src.base, written, src.to_read(), machine));
  }
  return !machine.run(planner.finish());
}

}  // namespace

void transfer_in_order(at::ArrayRef<Transfer> transfers, bool non_blocking) {
  std::vector<layout::View> written, read;
  written.reserve(transfers.size());
  read.reserve(transfers.size());
  for (const auto& [dst, src] : transfers) {
    if (dst.is_empty()) continue;
    written.push_back(dst.to_write());
    read.push_back(src.to_read());
  }
  if (!layout::any_may_overlap(written, read)) return transfer_disjoint(transfers, non_blocking);
  for (const auto& [dst, src] : transfers) transfer(dst, src, non_blocking);
}

void transfer_disjoint(at::ArrayRef<Transfer> transfers, bool non_blocking) {
  if (transfers.empty() || launch_together(transfers)) return;
  for (const auto& [dst, src] : transfers) transfer(dst, src, non_blocking);
}

}  // namespace gemscopy::engine
