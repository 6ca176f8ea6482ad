#include "engine/jobs/run_length.h"

#include "engine/host/link.h"
#include "engine/runtime/run.h"
#include "engine/tensors/operand.h"

namespace gemscopy::engine {

bool repeating_pays(const at::Tensor& counts, int64_t total) {
  return total >= executor_of(counts.device()).tuning.run_length.least_unwaited_steps - counts.numel();
}

bool has_word_rows(const at::Tensor& tensor) {
  if (tensor.dim() > 2 || (tensor.dim() == 2 && tensor.size(1) != 1 && tensor.stride(1) != 1)) return false;
  const uint64_t bytes = tensor.nbytes() / tensor.size(0), step = tensor.stride(0) * tensor.itemsize();
  return static_cast<uint64_t>(layout::widest_word(bytes | step | Operand(tensor).to_describe().address)) == bytes;
}

at::Tensor repeat(const at::Tensor* rows, const at::Tensor& counts, std::optional<int64_t> total) {
  const c10::Device device = counts.device();
  const Executor& executor = executor_of(device);
  const layout::View read = Operand(counts).to_read();
  const at::Tensor ends = allocate(counts.sizes(), at::kLong, device);
  plan::RunLengthJob job{.counts = read.address,
                         .width = read.width,
                         .length = counts.numel(),
                         .count_step = counts.stride(0) * read.width,
                         .ends = reinterpret_cast<uint64_t>(ends.const_data_ptr()),
                         .host_totals = 0};
  if (!total) {
    total = fetch_sum(device, job.groups(executor.tuning.run_length), [&](uint64_t host_totals) {
      job.host_totals = host_totals;
      run_job(device, job);
    });
    job.host_totals.reset();
    if (executor.is_dry_run) {  // the plan that follows depends on it
      const ByAten by_aten;
      total = counts.sum().item<int64_t>();
    }
    if (total < 0) throw Declined{Reason::kInvalid};
  }
  const at::Tensor& like = rows != nullptr ? *rows : counts;
  at::DimVector sizes(like.sizes());
  sizes[0] = *total;
  at::Tensor result = allocate(sizes, like.scalar_type(), device);
  if (rows != nullptr) {
    job.dst_width = rows->nbytes() / job.length;
    job.src = Operand(*rows).to_read().address;
    job.src_step = rows->stride(0) * rows->itemsize();
  }
  job.total = total;
  job.dst = reinterpret_cast<uint64_t>(result.mutable_data_ptr());
  if (total != 0 || job.host_totals) run_job(device, job);
  return result;
}

}  // namespace gemscopy::engine
