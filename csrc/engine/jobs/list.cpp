#include "engine/jobs/list.h"

#include "engine/runtime/run.h"
#include "layout/overlap.h"

namespace gemscopy::engine {

void run_list(at::ArrayRef<Transfer> transfers, bool checks_overlap) {
  const c10::Device device = transfers[0].dst.base.device();
  const Executor& executor = executor_of(device);
  const auto add_pieces = [&](plan::ListPlanner& planner) {
    std::vector<layout::View> destinations, sources;
    for (auto* views : {&destinations, &sources}) views->reserve(checks_overlap ? transfers.size() : 0);
    for (const auto& [dst, src] : transfers) {
      if (dst.is_empty()) continue;
      const layout::View written = dst.to_write();  // first, since it may move a copy-on-write storage
      const layout::View read = src.to_read();
      if (written.address == read.address && is_same_data(dst, src)) continue;  // nothing to do, in any order
      planner.add(layout::normalize(written, read, casting_between(dst.base, src.base, executor)));
      if (!checks_overlap) continue;
      destinations.push_back(written);
      sources.push_back(read);
    }
    if (layout::any_may_overlap(destinations, sources)) throw Declined{Reason::kOverlap};
  };
  run_job(device, plan::ListJob{std::cref(add_pieces)});
}

ListBuilder::ListBuilder(plan::ListPlanner& planner, const at::Tensor& dst, const at::Tensor& src)
    : planner_(planner),
      elements_{static_cast<int>(dst.itemsize()), static_cast<int>(src.itemsize()),
                casting_between(dst, src, executor_of(dst.device()))} {}

void run_list(const at::Tensor& dst, const at::Tensor& src, c10::function_ref<void(ListBuilder&)> add_pieces) {
  const auto add = [&](plan::ListPlanner& planner) {
    ListBuilder list(planner, dst, src);
    add_pieces(list);
  };
  run_job(dst.device(), plan::ListJob{std::cref(add)});
}

}  // namespace gemscopy::engine
