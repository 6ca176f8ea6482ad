#include "plan/overlap/job.h"

#include "layout/overlap.h"
#include "plan/copy/job.h"

namespace gemscopy::plan {
namespace {

void add_both(Copy to_temporary, Copy from_temporary, uint64_t temporary, Plan& plan) {
  to_temporary.dst = from_temporary.src = temporary;
  for (Copy* copy : {&to_temporary, &from_temporary}) {
    simplify(*copy);
    plan.add(CopyJob{*copy});
  }
}

bool add_at_once(const OverlapJob& job, const OverlapThresholds&, Plan& plan) {
  add_both(job.to_temporary, job.from_temporary, plan.add_temporary(job.temporary_bytes), plan);
  return true;
}

bool add_shift(const OverlapJob& job, const OverlapThresholds& tuned, Plan& plan) {
  if (!job.shift) return false;
  const Copy& whole = *job.shift;
  const int width = whole.src_width;
  const int64_t most = std::min(ceil_div(tuned.shift_bytes, width), whole.dims.count());
  const uint64_t temporary = plan.add_temporary(most * width);
  for_each_block_of_shift(whole, most, [&](const Blocks::Block& block) {
    Copy to{0, whole.src + block.src, width, width, {}, block.dims, whole.src_storage};
    Copy from{whole.dst + block.dst, 0, width, width, whole.casting, block.dims, {}};
    int64_t stride = width;
    for (int i = 0; i < block.dims.rank(); stride *= block.dims[i++].size) to.dims[i].dst = from.dims[i].src = stride;
    add_both(to, from, temporary, plan);
  });
  return true;
}

}  // namespace

std::span<const Choice<OverlapJob>> OverlapJob::choices() {
  static constexpr Choice<OverlapJob> kChoices[] = {{"at_once", add_at_once}, {"shift", add_shift}};
  return kChoices;
}

void OverlapJob::add_best(const Thresholds& tuned, Plan& plan) const {
  (shift && temporary_bytes > tuned.shift_bytes ? add_shift : add_at_once)(*this, tuned, plan);
}

void OverlapJob::describe(std::ostream& text) const {
  text << (shift ? ": the copy is a shift" : ": the views may share bytes") << ", so it goes through a temporary";
}

}  // namespace gemscopy::plan
