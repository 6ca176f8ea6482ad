#include "engine/jobs/run_length.h"

#include "engine/host/link.h"
#include "engine/jobs/indexed.h"
#include "engine/runtime/run.h"
#include "engine/tensors/operand.h"

namespace gemscopy::engine {
namespace {

at::Tensor allocate_rows(const at::Tensor& like, int64_t count) {
  at::DimVector sizes(like.sizes());
  sizes[0] = count;
  return allocate(sizes, like.scalar_type(), like.device());
}

at::Tensor look_up_rows(const at::Tensor& rows, const at::Tensor& indices) {
  at::Tensor result = allocate_rows(rows, indices.numel());
  IndexedBuilder job{at::DimVector(result.sizes()), at::DimVector(rows.strides()), {{indices, {1, 0}, 0}}};
  job.table_strides[0] = 0;
  job.look_up(result, rows);
  return result;
}

}  // namespace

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
  at::Tensor ends = allocate(counts.sizes(), at::kLong, device);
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
  // aten frees its sums before it allocates the rows. So must we, where the sums outweigh its indices.
  const int64_t row_bytes = rows != nullptr ? rows->nbytes() / job.length : 0;
  const bool goes_by_indices = row_bytes > job.width && *total != 0 && *total < job.length * (8 / job.width);
  const bool moves_rows = rows != nullptr && !goes_by_indices;
  at::Tensor result = allocate_rows(moves_rows ? *rows : counts, *total);
  if (moves_rows) {
    job.dst_width = row_bytes;
    job.src = Operand(*rows).to_read().address;
    job.src_step = rows->stride(0) * rows->itemsize();
  }
  job.total = total;
  job.dst = reinterpret_cast<uint64_t>(result.mutable_data_ptr());
  if (total != 0 || job.host_totals) run_job(device, job);
  ends.reset();
  return goes_by_indices ? look_up_rows(*rows, result) : result;
}

}  // namespace gemscopy::engine
