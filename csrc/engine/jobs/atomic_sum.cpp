#include "engine/jobs/atomic_sum.h"

#include "engine/runtime/run.h"
#include "engine/tensors/dtypes.h"

namespace gemscopy::engine {

void run_atomic_sum(const IndexedBuilder& indexed, const at::Tensor& table, const at::Tensor& src,
                    const std::optional<plan::ElementBytes>& alpha, IndexedBuilder::FirstWrite first_write) {
  constexpr int64_t kScratchBytesPerIndex = 32;
  const layout::View written = Operand(table).to_write(), read = Operand(src).to_read();
  layout::Indexed sum = indexed.layout_of(table, false, src.strides());
  sum.views.addresses[layout::Indexed::kDst] = written.address;
  sum.views.addresses[layout::Indexed::kSrc] = read.address;
  sum.src_storage = read.storage;
  sum.order_and_merge();
  const auto begin = static_cast<int64_t>(written.address);
  plan::AtomicSumJob job{.indexed = sum,
                         .element = *summed_element(table.scalar_type()),
                         .alpha = alpha ? std::optional(plan::pattern_of(*alpha, sum.width)) : std::nullopt,
                         .span = {begin, begin + std::min<int64_t>(table.nbytes(), written.extent())},
                         .most_scratch_bytes = kScratchBytesPerIndex * indexed.keys[0].index.numel()};
  if (const Obstacle obstacle = job.obstacle(executor_of(table.device()).tuning.atomic_sum)) throw Declined{*obstacle};
  try {
    run_job(table.device(), job, first_write);
  } catch (const c10::OutOfMemoryError&) {  // which only the planning raises, before any write
    job.most_scratch_bytes = 0;
    run_job(table.device(), job, first_write);
  }
}

}  // namespace gemscopy::engine
