#include "engine/jobs/ordered_sum.h"

#include <ATen/ExpandUtils.h>

#include "engine/runtime/run.h"
#include "engine/tensors/dtypes.h"

namespace gemscopy::engine {
namespace {

using layout::Indexed;

// Each place that the keys reach together becomes a row. Returns the bytes from one to the next.
int64_t number_rows(layout::Positions& positions) {
  const auto keys = std::span(positions.keys.keys).first(positions.keys.key_count);
  int64_t step = 0;
  for (const Indexed::Key& key : keys) step = std::gcd(step, key.size > 1 ? key.stride : 0);
  positions.rows = 1;
  for (Indexed::Key& key : keys) {
    key.stride = key.size > 1 ? key.stride / step : 1;
    positions.rows += (key.size - 1) * key.stride;
  }
  return step;
}

// Nothing unless the source has one step for all positions, and its columns are read well.
std::optional<layout::OrderedSum> sum_layout(const OrderedSumBuilder& builder, const at::Tensor& table,
                                             const at::Tensor& src) {
  const at::IntArrayRef sizes = builder.indexed.sizes;
  const at::DimVector src_strides = builder.bags.of_terms != 0
                                        ? at::DimVector(src.strides())
                                        : at::inferExpandGeometry_dimvector(src.sizes(), src.strides(), sizes).strides;
  const Indexed all = builder.indexed.layout_of(table, false, src_strides);
  layout::OrderedSum sum{.positions = {all, 0, builder.padding},
                         .columns = {},
                         .dst_step = 0,
                         .src_step = 0,
                         .element = *summed_element(table.scalar_type()),
                         .order = builder.order,
                         .new_bytes = builder.is_new ? static_cast<int64_t>(table.nbytes()) : 0,
                         .by_frequency = builder.by_frequency,
                         .bags = builder.bags};
  if (!sum.element.is_float()) sum.order = layout::Order::kOneByOne;
  layout::Lockstep& positions = sum.positions.keys.views = {};
  positions.addresses = all.views.addresses;
  int64_t count = 1;
  for (int64_t dim = std::ssize(sizes), next = 0; dim-- > 0;) {
    if (sizes[dim] == 1) continue;
    layout::Lockstep::Axis axis = all.views[next++];
    if (dim < builder.first_dim || dim >= builder.first_dim + builder.dims) {
      sum.columns.push_back(axis);
      continue;
    }
    const int64_t step = std::exchange(axis.strides[Indexed::kSrc], 0);
    if (count == 1) sum.src_step = step;
    if (step != count * sum.src_step) return std::nullopt;
    count *= axis.size;
    positions.push_back(axis);
  }
  positions.merge();
  sum.dst_step = number_rows(sum.positions);
  sum.columns.sort_and_merge();
  sum.columns.addresses = {Operand(table).to_write().address, Operand(src).to_read().address};
  const bool is_transposed = sum.src_step != 0 && sum.columns[0].strides[Indexed::kSrc] > sum.src_step &&
                             sum.columns[0].strides[Indexed::kDst] < sum.dst_step;
  if (is_transposed && !src.is_contiguous()) return std::nullopt;
  return sum;
}

}  // namespace

bool sorting_pays(c10::Device device, int64_t indices) {
  return indices >= executor_of(device).tuning.ordered_sum.fewest_indices_by_position;
}

void OrderedSumBuilder::run(const at::Tensor& table, const at::Tensor& src) const {
  const std::optional<layout::OrderedSum> sum = sum_layout(*this, table, src);
  if (!sum) return run(table, (bags.of_terms != 0 ? src : src.expand(indexed.sizes)).contiguous());
  const plan::OrderedSumJob job{*sum};
  if (const Obstacle obstacle = job.obstacle(executor_of(table.device()).tuning.ordered_sum)) throw Declined{*obstacle};
  try {
    run_job(table.device(), job);
  } catch (const c10::OutOfMemoryError&) {  // aten has a kernel that needs no sort
    throw Declined{Reason::kNoMemory};
  }
}

}  // namespace gemscopy::engine
