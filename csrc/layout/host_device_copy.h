// A copy between the host's memory and a GPU's, and the ways to cut it.
#pragma once

#include <vector>

#include "layout/blocks.h"

namespace gemscopy::layout {

// What the GPU's copy engine does by DMA in one call: contiguous rows, a pitch apart on each side.
struct DmaCopy {
  uint64_t dst, src;
  int64_t row_bytes;
  Dim rows;
};

// Flat copies by DMA, in any order.
struct FlatCopies {
  std::vector<uint64_t> dsts, srcs;
  std::vector<size_t> sizes;

  // One for each row.
  void add(const DmaCopy& copy);
};

struct HostDeviceCopy {
  struct End {
    uint64_t address;
    int width;
    Surroundings storage = {};
  };

  End gpu, host;
  bool is_upload;
  Casting casting;
  // Of elements, never widened. Whichever way the data goes, the `dst` strides are the GPU's and `src` the host's.
  // They start in the host's order.
  Dims dims;

  // `src` must broadcast to `dst`.
  HostDeviceCopy(const View& dst, const View& src, Casting casting, bool is_upload);

  int64_t host_bytes() const { return dims.count() * host.width; }
  // How many bytes follow each other in the host's memory, and how many do in both memories alike.
  int64_t host_run() const;
  int64_t shared_run() const;
  bool is_flat() const { return shared_run() == host_bytes(); }
  bool is_dense_on_host() const;

  HostDeviceCopy in_gpu_order() const;
  Copy as_copy() const;
  HostDeviceCopy part(const Blocks::Block& block) const;
  // The same with one end replaced by a dense block in the order of the dimensions.
  HostDeviceCopy with_packed_host(uint64_t address, int width, Casting rest) const;
  HostDeviceCopy with_packed_gpu(uint64_t address, int width, Casting rest) const;

  // Removes the dimensions along which the host's elements repeat, which leaves the first of the places of each.
  Dims take_broadcast();
  // The copy on the GPU that gives a broadcast dimension its other places. Then that dimension counts as filled.
  Copy spread_along(const Dim& broadcast);

  // The dimension that each call of the copy engine takes besides the shared run, or 0 for none.
  int pitched_dim() const;
  int64_t bytes_per_dma_call() const { return shared_run() * (pitched_dim() != 0 ? dims[pitched_dim()].size : 1); }
};

// Visits blocks of at most so many elements, in the order of the dimensions.
void for_each_block(const HostDeviceCopy& whole, int64_t most, const auto& visit) {
  const Blocks blocks(whole.dims, most);
  for (int64_t i = 0; i < blocks.count(); ++i) visit(whole.part(blocks[i]));
}

// For a copy with a shared run. Stops at the first visit that gives false, and says whether none did.
bool for_each_dma_copy(const HostDeviceCopy& copy, const auto& visit) {
  const int pitched = copy.pitched_dim();
  const int64_t row_bytes = copy.shared_run();
  Dims outer = copy.dims;
  Dim rows = pitched != 0 ? outer.take(pitched) : Dim{1, row_bytes, row_bytes};
  outer.take(0);
  if (!copy.is_upload) std::swap(rows.dst, rows.src);
  for (int64_t call = 0; call < outer.count(); ++call) {
    uint64_t gpu = copy.gpu.address, host = copy.host.address;
    for (int64_t rest = call; const Dim& dim : outer) {
      gpu += rest % dim.size * dim.dst;
      host += rest % dim.size * dim.src;
      rest /= dim.size;
    }
    if (!visit(copy.is_upload ? DmaCopy{gpu, host, row_bytes, rows} : DmaCopy{host, gpu, row_bytes, rows}))
      return false;
  }
  return true;
}

}  // namespace gemscopy::layout
