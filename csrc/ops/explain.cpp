// Explains the plan of a copy without running it.
#include <gemscopy/gemscopy.h>

#include "engine/host/copier.h"
#include "engine/jobs/copy.h"
#include "ops/common/checks.h"

namespace gemscopy {
namespace {

using namespace ops;
using layout::View;

bool is_dense(const Tensor& tensor) {
  return tensor.layout() == at::kStrided && tensor.has_storage() && !tensor.is_quantized() && !tensor.is_nested() &&
         !tensor._is_zerotensor();
}

std::string falls_back(Reason reason) { return std::string("falls back to aten: ") + name_of(reason); }

// A large copy in chunks or blocks repeats a few lines hundreds of times.
std::string shortened(const std::string& text) {
  constexpr int kMostLines = 40;
  const int64_t more = std::ranges::count(text, '\n') + 1 - kMostLines;
  if (more <= 0) return text;
  size_t end = 0;
  for (int line = 0; line < kMostLines; ++line) end = text.find('\n', end) + 1;
  return text.substr(0, end) + "lines left out: " + std::to_string(more);
}

std::string explain_in_full(const Tensor& dst, const Tensor& src) {
  if (!is_dense(dst) || !is_dense(src)) return falls_back(Reason::kTensorKind);
  (dst.is_meta() || src.is_meta() ? check_broadcast : check_copy)(dst, src);
  if (dst.numel() == 0) return "nothing to copy";
  const View written = Operand(dst).to_describe();
  View read = Operand(src).to_describe();
  if (src.is_meta() && !src.is_alias_of(dst)) read.address += uint64_t{1} << 63;  // all meta storages start at 0

  plan::Plan plan(executor_of(dst.device()).tuning, {}, /*is_explained=*/true);
  if (is_host_scalar(dst, src, /*non_blocking=*/false)) {
    plan.add(plan::FillJob{layout::normalize(written, written, {}), {}});
    return "a fill with the CPU scalar\n" + plan.explain(/*with_arguments=*/false);
  }
  if (crosses_link(dst, src)) {
    const HostCopier copier(dst, src, /*non_blocking=*/false, HostCopier::kNamedOp);
    return copier.obstacle() ? falls_back(*copier.obstacle()) : copier.explain();
  }
  const Obstacle obstacle = lazy_copy_obstacle(dst, src);
  if (obstacle == Reason::kCrossDevice) return falls_back(*obstacle);
  const Operand to(dst), from(src);
  const CopyBuilder copy{to, from, written, read};
  if (copy.overlap == CopyBuilder::kSameData) return "nothing to copy";
  if (const Obstacle other = element_obstacle(dst, src)) return falls_back(*other);
  // Any other obstacle is the device's, and there is still a plan to show.
  copy.add_to(plan);
  return (obstacle ? falls_back(*obstacle) + "; on a supported GPU the plan is:\n" : "runs on gemscopy's kernels\n") +
         plan.explain(/*with_arguments=*/false);
}

}  // namespace

std::string explain(const Tensor& dst, const Tensor& src) { return shortened(explain_in_full(dst, src)); }

}  // namespace gemscopy
