// The indexed job, for tensors: a copy or a fill in which index tensors give some coordinates of one side, the table.
#pragma once

#include "engine/tensors/operand.h"
#include "plan/arguments.h"

namespace gemscopy::engine {

// Nothing is empty, and what is written shares no byte with what is read. All tensors are on one device that has no
// obstacle. An index that is out of range is an assert on the GPU.
struct IndexedBuilder {
  struct Key {
    at::Tensor index;       // of int32 or int64
    at::DimVector strides;  // for each of the job's dimensions
    int64_t dim;            // of the table
  };

  at::DimVector sizes;
  at::DimVector table_strides;    // 0 where the keys alone move along the table
  c10::SmallVector<Key, 2> keys;  // no more than layout::Indexed::kMostKeys
  bool wraps = false;
  bool reads_low_words = false;  // of int64 indices, as if they were int32

  using FirstWrite = c10::function_ref<void()>;

  // Strides are for each of the job's dimensions. `first_write` is as for `run_job`.
  void look_up(const at::Tensor& dst, const at::Tensor& table) const;
  void write(const at::Tensor& table, const at::Tensor& src, at::IntArrayRef src_strides,
             FirstWrite first_write = {}) const;
  void fill(const at::Tensor& table, const plan::ElementBytes& element, FirstWrite first_write = {}) const;

  // Without the addresses of the table and of the other side.
  layout::Indexed layout_of(const Operand& table, bool is_lookup, at::IntArrayRef other_strides) const;
};

}  // namespace gemscopy::engine
