#include "layout/host_device_copy.h"

#include <utility>

namespace gemscopy::layout {
namespace {

constexpr int64_t kLongestPitch = INT32_MAX;

HostDeviceCopy::End end_of(const View& view) { return {view.address, view.width, view.storage}; }

void swap_sides(Dims& dims) {
  for (Dim& dim : dims) std::swap(dim.dst, dim.src);
}

void pack(Dims& dims, int64_t Dim::* stride, int64_t bytes) {
  for (Dim& dim : dims) dim.*stride = std::exchange(bytes, bytes * dim.size);
  dims.merge();
}

}  // namespace

void FlatCopies::add(const DmaCopy& copy) {
  for (int64_t row = 0; row < copy.rows.size; ++row) {
    dsts.push_back(copy.dst + row * copy.rows.dst);
    srcs.push_back(copy.src + row * copy.rows.src);
    sizes.push_back(copy.row_bytes);
  }
}

HostDeviceCopy::HostDeviceCopy(const View& dst, const View& src, Casting casting, bool is_upload)
    : gpu(end_of(is_upload ? dst : src)),
      host(end_of(is_upload ? src : dst)),
      is_upload(is_upload),
      casting(casting),
      dims(normalize(dst, src, kUnwidened).dims) {
  if (!is_upload) swap_sides(dims);
  dims.sort_by_source();
}

int64_t HostDeviceCopy::host_run() const {
  int64_t bytes = host.width;
  for (const Dim& dim : dims) bytes *= dim.src == bytes ? dim.size : 1;
  return bytes;
}

int64_t HostDeviceCopy::shared_run() const {
  const bool is_shared = casting.cast == kRaw && dims[0].dst == gpu.width && dims[0].src == host.width;
  return is_shared ? dims[0].size * host.width : 0;
}

bool HostDeviceCopy::is_dense_on_host() const {
  HostDeviceCopy sorted = *this;
  sorted.dims.sort_by_source();
  return sorted.host_run() == host_bytes();
}

HostDeviceCopy HostDeviceCopy::in_gpu_order() const {
  HostDeviceCopy sorted = *this;
  std::ranges::sort(sorted.dims, {}, &Dim::dst);
  return sorted;
}

Copy HostDeviceCopy::as_copy() const {
  const End &dst = is_upload ? gpu : host, &src = is_upload ? host : gpu;
  Copy copy{dst.address, src.address, dst.width, src.width, casting, dims, src.storage};
  if (!is_upload) swap_sides(copy.dims);
  simplify(copy);
  return copy;
}

HostDeviceCopy HostDeviceCopy::part(const Blocks::Block& block) const {
  HostDeviceCopy part = *this;
  part.gpu.address += block.dst;
  part.host.address += block.src;
  part.dims = block.dims;
  return part;
}

HostDeviceCopy HostDeviceCopy::with_packed_host(uint64_t address, int width, Casting rest) const {
  HostDeviceCopy packed = *this;
  packed.host = {address, width};
  packed.casting = rest;
  pack(packed.dims, &Dim::src, width);
  if (packed.dims.rank() == 0) packed.dims.push_back({1, gpu.width, width});
  return packed;
}

HostDeviceCopy HostDeviceCopy::with_packed_gpu(uint64_t address, int width, Casting rest) const {
  HostDeviceCopy packed = *this;
  packed.gpu = {address, width};
  packed.casting = rest;
  pack(packed.dims, &Dim::dst, width);
  if (packed.dims.rank() == 0) packed.dims.push_back({1, width, host.width});
  return packed;
}

Dims HostDeviceCopy::take_broadcast() {
  Dims broadcast;
  while (dims.rank() > 0 && dims[0].src == 0) broadcast.push_back(dims.take(0));
  if (dims.rank() == 0) dims.push_back({1, gpu.width, host.width});
  return broadcast;
}

Copy HostDeviceCopy::spread_along(const Dim& broadcast) {
  Copy copy{gpu.address + broadcast.dst, gpu.address, gpu.width, gpu.width, {}, dims, gpu.storage};
  for (Dim& dim : copy.dims) dim.src = dim.dst;
  copy.dims.push_back({broadcast.size - 1, broadcast.dst, 0});
  simplify(copy);
  dims.push_back(broadcast);
  return copy;
}

int HostDeviceCopy::pitched_dim() const {
  int best = 0;
  for (int i = 1; i < dims.rank(); ++i) {
    const auto [least, most] = std::minmax(dims[i].dst, dims[i].src);
    if (least >= shared_run() && most <= kLongestPitch && (best == 0 || dims[i].size > dims[best].size)) best = i;
  }
  return best;
}

}  // namespace gemscopy::layout
