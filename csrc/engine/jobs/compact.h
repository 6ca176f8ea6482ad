// The compact job, for tensors.
#pragma once

#include "engine/jobs/indexed.h"
#include "engine/runtime/declined.h"
#include "layout/compact.h"

namespace gemscopy::engine {

// A mask, and the moves whose places come from it. All tensors are on one device that has no obstacle. The mask and the
// table are not empty, and what is written shares no byte with what is read.
class CompactBuilder {
 public:
  // A table whose dimensions from `first_dim` on have the mask's sizes. In the packed tensor one takes their place.
  struct Table {
    at::Tensor tensor;
    int64_t first_dim = 0;
  };

  static int most_mask_dims();

  // The mask may have any classic dtype, and is copied if it is not contiguous.
  explicit CompactBuilder(const at::Tensor& mask);

  // Waits for the GPU. It must come before all but `put_uncounted`.
  int64_t count();
  // A new int64 tensor of count x dimensions, with a dense column for each dimension.
  at::Tensor coordinates() const;
  // `dst` has those sizes.
  void write_coordinates(const at::Tensor& dst) const;

  // These two need a mask of bools with at most layout::Indexed::kMostKeys dimensions. The first frees what the second
  // can do without, so that the packed tensor can be allocated between them.
  void aim(Table table, at::IntArrayRef packed_strides, bool is_select);
  void move(const at::Tensor& packed, at::IntArrayRef packed_strides) const;

  // Gives each selected slice of `table` the next elements of a contiguous source. To have too few is an assert.
  static Obstacle uncounted_obstacle(const at::Tensor& table, int64_t mask_dims);
  void put_uncounted(const at::Tensor& table, const at::Tensor& source) const;

 private:
  at::Tensor mask_, dense_, scratch_;
  layout::DenseMask layout_;
  int64_t count_ = 0;
  Table table_;
  bool is_select_ = false;
  std::optional<IndexedBuilder> by_list_;
};

}  // namespace gemscopy::engine
