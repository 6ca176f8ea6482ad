#include "engine/jobs/atomic_sum.h"

#include "engine/runtime/run.h"
#include "engine/tensors/dtypes.h"

namespace gemscopy::engine {
namespace {

// Also completes `sum`, to which the job refers.
plan::AtomicSumJob atomic_sum_job(layout::Indexed& sum, const IndexedBuilder& indexed, const Operand& table,
                                  const layout::View& written, const layout::View& read) {
  constexpr int64_t kScratchBytesPerIndex = 32;
  sum.views.addresses[layout::Indexed::kDst] = written.address;
  sum.views.addresses[layout::Indexed::kSrc] = read.address;
  sum.src_storage = read.storage;
  sum.order_and_merge();
  const auto begin = static_cast<int64_t>(written.address);
  return {.indexed = sum,
          .element = *summed_element(table.base.scalar_type()),
          .alpha = std::nullopt,
          .span = {begin, begin + std::min<int64_t>(c10::multiply_integers(table.sizes) * sum.width, written.extent())},
          .most_scratch_bytes = kScratchBytesPerIndex * indexed.keys[0].index.numel()};
}

}  // namespace

Obstacle atomic_sum_obstacle(const IndexedBuilder& indexed, const Operand& table, const at::Tensor& src,
                             bool is_by_element) {
  layout::Indexed sum = indexed.layout_of(table, false, src.strides());
  return atomic_sum_job(sum, indexed, table, table.to_describe(), Operand(src).to_describe())
      .obstacle(executor_of(src.device()).tuning.atomic_sum, is_by_element);
}

void run_atomic_sum(const IndexedBuilder& indexed, const at::Tensor& table, const at::Tensor& src,
                    const std::optional<plan::ElementBytes>& alpha, IndexedBuilder::FirstWrite first_write) {
  const layout::View written = Operand(table).to_write(), read = Operand(src).to_read();
  layout::Indexed sum = indexed.layout_of(table, false, src.strides());
  plan::AtomicSumJob job = atomic_sum_job(sum, indexed, table, written, read);
  if (alpha) job.alpha = plan::pattern_of(*alpha, sum.width);
  try {
    run_job(table.device(), job, first_write);
  } catch (const c10::OutOfMemoryError&) {  // which only the planning raises, before any write
    job.most_scratch_bytes = 0;
    run_job(table.device(), job, first_write);
  }
}

}  // namespace gemscopy::engine
