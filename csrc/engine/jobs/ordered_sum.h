// The ordered sum job, for tensors.
#pragma once

#include "engine/jobs/indexed.h"

namespace gemscopy::engine {

// For Order::kByPosition, which aten does in one kernel with no sort.
bool sorting_pays(c10::Device device, int64_t indices);

struct OrderedSumBuilder {
  const IndexedBuilder& indexed;  // says where the terms would be written
  int64_t first_dim, dims;        // those of its dimensions that are the indices' own
  layout::Order order;
  bool is_new = false;  // the table is dense, and starts as zeros
  std::optional<int64_t> padding{};
  bool by_frequency = false;
  layout::Bags bags{};

  // The table does not overlap itself, and its dtype has a `summed_element`. `src` broadcasts to the job's sizes, but
  // with bags it has a row for each of those. Like aten, this may copy a source that is not contiguous.
  void run(const at::Tensor& table, const at::Tensor& src) const;
};

}  // namespace gemscopy::engine
