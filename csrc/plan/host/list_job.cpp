#include "plan/host/list_job.h"

#include <numeric>

#include "plan/host/job.h"
#include "plan/list/planner.h"

namespace gemscopy::plan {
namespace {

bool by_dma(const HostListJob& job, const HostListThresholds&, Plan&) {
  if (job.rows != nullptr) job.queue.copy(*job.rows);
  return job.rows != nullptr;
}

// See Note [Turns].
bool by_kernels(const HostListJob& job, const HostListThresholds& tuned, Plan& plan) {
  const auto bytes_of = [&](size_t i) {
    const int64_t width = (job.is_upload ? job.read : job.written)[i].width;
    return std::accumulate(job.written[i].sizes.begin(), job.written[i].sizes.end(), width, std::multiplies());
  };
  size_t next = 0;
  const auto add_turn = [&](ListPlanner& list) {
    for (int64_t turn = 0; next < job.written.size() && turn < tuned.turn_bytes; ++next) {
      const auto &dst = job.written[next], &src = job.read[next];
      if (const int64_t bytes = bytes_of(next); bytes >= tuned.turn_bytes) {
        plan.add(HostJob{job.queue, {dst, src, job.castings[next], job.is_upload}});
      } else {
        list.add(normalize(dst, src, job.castings[next]));
        turn += bytes;
      }
    }
  };
  while (next < job.written.size()) {
    plan.add(ListJob{.add_pieces = std::cref(add_turn), .slowness = tuned.link_slowness});
    job.queue.launch(plan);
  }
  return true;
}

}  // namespace

std::span<const Choice<HostListJob>> HostListJob::choices() {
  static constexpr Choice<HostListJob> kChoices[] = {{"dma", by_dma}, {"kernels", by_kernels}};
  return kChoices;
}

void HostListJob::add_best(const Thresholds& tuned, Plan& plan) const {
  (may_launch ? by_kernels : by_dma)(*this, tuned, plan);
}

void HostListJob::describe(std::ostream& text) const {
  text << " of " << written.size() << (is_upload ? " uploads" : " downloads");
}

}  // namespace gemscopy::plan
