#include "engine/jobs/copy.h"

#include <c10/util/strides.h>

#include "engine/runtime/run.h"
#include "layout/overlap.h"

namespace gemscopy::engine {

CopyBuilder::Overlap CopyBuilder::find_overlap() const {
  if (!layout::may_overlap(written, read)) return kNone;
  if (is_same_data(dst, src)) return kSameData;
  if (dst.has_lazy_bit() || src.has_lazy_bit() || !layout::is_in_place(written, read)) return kPartial;
  if (dst.base.dtype() != src.base.dtype()) return kNone;
  return written.address == read.address ? kSameData : kPartial;
}

void CopyBuilder::with_job(const auto& use) const {
  const layout::Casting casting = casting_between(dst.base, src.base, executor_of(dst.base.device()));
  if (overlap == kNone) return use(plan::CopyJob{layout::normalize(written, read, casting)});
  const Distinct distinct(src);
  const at::DimVector dense = c10::contiguous_strides(distinct.sizes);
  const layout::View temporary{0, read.width, distinct.sizes, dense};
  plan::OverlapJob job{
      temporary.extent(),
      layout::normalize(temporary, {read.address, read.width, distinct.sizes, distinct.strides, read.storage}, {}),
      layout::normalize(written, {0, read.width, src.sizes, distinct.strides_in_copy}, casting),
      {}};
  if (layout::is_shift(written, read))
    job.shift.emplace(layout::normalize(written, read, layout::kUnwidened)).casting = casting;
  use(job);
}

void CopyBuilder::add_to(plan::Plan& plan) const {
  with_job([&](const auto& job) { plan.add(job); });
}

void CopyBuilder::run() const {
  with_job([&](const auto& job) { run_job(dst.base.device(), job); });
}

Distinct::Distinct(const Operand& src) : sizes(src.sizes), strides(src.strides) {
  for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = strides[i] == 0 ? 1 : sizes[i];
  // Windows that overlap hold fewer elements than they show.
  if (const int64_t span = src.to_describe().extent() / src.base.itemsize(); span < c10::multiply_integers(sizes)) {
    sizes = {span};
    strides = {1};
    strides_in_copy = src.strides;
    return;
  }
  strides_in_copy = c10::contiguous_strides(sizes);
  for (size_t i = 0; i < sizes.size(); ++i) strides_in_copy[i] *= strides[i] != 0;
}

}  // namespace gemscopy::engine
