#include "ops/common/along_dim.h"

namespace gemscopy::ops {
namespace {

// Only the override makes these jobs, so aten words the errors.
IndexedBuilder job_along(const Tensor& table, int64_t dim, const Tensor& index) {
  dim = c10::maybe_wrap_dim(dim, table.dim());
  TORCH_CHECK(is_index_dtype(index) && (table.numel() != 0 || index.numel() == 0 || table.size(dim) != 0));
  IndexedBuilder job{at::DimVector(table.sizes()), at::DimVector(table.strides()), {{index, {}, dim}}};
  if (table.dim() == 0) job.sizes = job.table_strides = {1};
  job.table_strides[dim] = 0;
  return job;
}

}  // namespace

IndexedBuilder slices_along(const Tensor& table, int64_t dim, const Tensor& index) {
  TORCH_CHECK(index.dim() <= 1);
  IndexedBuilder job = job_along(table, dim, index);
  IndexedBuilder::Key& key = job.keys[0];
  job.sizes[key.dim] = index.numel();
  key.strides.resize(job.sizes.size());
  if (index.dim() == 1) key.strides[key.dim] = index.stride(0);
  return job;
}

IndexedBuilder elements_along(const Tensor& table, int64_t dim, const Tensor& index) {
  IndexedBuilder job = job_along(table, dim, index);
  IndexedBuilder::Key& key = job.keys[0];
  TORCH_CHECK(std::max<int64_t>(index.dim(), 1) == std::ssize(job.sizes));
  key.strides.resize(job.sizes.size());
  for (int64_t d = 0; d < std::ssize(job.sizes); ++d) {
    const int64_t size = index.dim() == 0 ? 1 : index.size(d);
    TORCH_CHECK(d == key.dim || size <= job.sizes[d]);
    job.sizes[d] = size;
    if (size > 1) key.strides[d] = index.stride(d);
  }
  return job;
}

}  // namespace gemscopy::ops
