#include "engine/list.h"

#include "engine/host_list.h"
#include "engine/move.h"
#include "layout/overlap.h"
#include "plan/planner.h"

namespace gemscopy::engine {
namespace {

// False if some piece cannot run on our kernels, or if `check_overlap` finds any. Then nothing has been written, but
// every piece's storage has been checked.
bool launch_together(at::ArrayRef<Transfer> transfers, bool check_overlap) {
  const c10::Device device = transfers[0].dst.base.device();
  const Machine& machine = machine_of(device);
  plan::ListPlanner planner(machine.thresholds);
  std::vector<layout::View> destinations, sources;
  for (auto* views : {&destinations, &sources}) views->reserve(check_overlap ? transfers.size() : 0);
  bool can_run = !machine.obstacle;
  for (const auto& [dst, src] : transfers) {
    can_run &= dst.base.device() == device && !copy_obstacle(dst.base, src.base);
    if (dst.is_empty()) continue;
    const layout::View written = dst.to_write();  // first, since it may move a copy-on-write storage
    const layout::View read = src.to_read();
    if (written.address == read.address && is_same_data(dst, src)) continue;  // nothing to do, in any order
    if (can_run) planner.add(normal_form(dst.base, src.base, written, read, machine));
    if (!check_overlap) continue;
    destinations.push_back(written);
    sources.push_back(read);
  }
  return can_run && !layout::any_may_overlap(destinations, sources) && !machine.run(planner.finish());
}

bool cross_together(at::ArrayRef<Transfer> transfers, bool non_blocking) {
  if (!crosses_link(transfers[0].dst.base, transfers[0].src.base)) return false;
  HostList list(transfers, non_blocking);
  return list.is_possible() && !list.run();
}

void run_list(at::ArrayRef<Transfer> transfers, bool non_blocking, bool check_overlap) {
  if (transfers.empty() || cross_together(transfers, non_blocking) || launch_together(transfers, check_overlap)) return;
  for (const auto& [dst, src] : transfers) transfer(dst, src, non_blocking);
}

}  // namespace

void transfer_in_order(at::ArrayRef<Transfer> transfers, bool non_blocking) {
  run_list(transfers, non_blocking, /*check_overlap=*/true);
}

void transfer_disjoint(at::ArrayRef<Transfer> transfers, bool non_blocking) {
  run_list(transfers, non_blocking, /*check_overlap=*/false);
}

ListJob::ListJob(const at::Tensor& dst, const at::Tensor& src)
    : machine_(machine_of(dst.device())),
      elements_{static_cast<int>(dst.itemsize()), static_cast<int>(src.itemsize()),
                casting_between(dst, src, machine_)} {}

}  // namespace gemscopy::engine
