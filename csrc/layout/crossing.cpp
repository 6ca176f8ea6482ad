#include "layout/crossing.h"

#include <utility>

namespace gemscopy::layout {
namespace {

constexpr int64_t kLongestPitch = INT32_MAX;

Crossing::End end_of(const View& view) { return {view.address, view.width, view.storage}; }

void swap_sides(Dims& dims) {
  for (Dim& dim : dims) std::swap(dim.dst, dim.src);
}

void pack(Dims& dims, int64_t Dim::* stride, int64_t bytes) {
  for (Dim& dim : dims) dim.*stride = std::exchange(bytes, bytes * dim.size);
  merge(dims);
}

}  // namespace

Crossing::Crossing(const View& dst, const View& src, Casting casting, bool is_upload)
    : gpu(end_of(is_upload ? dst : src)),
      host(end_of(is_upload ? src : dst)),
      is_upload(is_upload),
      casting(casting),
      dims(normalize(dst, src, {.cast = 0}).dims) {  // as a cast, so that elements keep their widths
  if (!is_upload) swap_sides(dims);
  dims.sort_by_source();
}

int64_t Crossing::host_run() const {
  int64_t bytes = host.width;
  for (const Dim& dim : dims) bytes *= dim.src == bytes ? dim.size : 1;
  return bytes;
}

int64_t Crossing::shared_run() const {
  const bool is_shared = casting.cast == kRaw && dims[0].dst == gpu.width && dims[0].src == host.width;
  return is_shared ? dims[0].size * host.width : 0;
}

bool Crossing::is_dense_on_host() const {
  Crossing sorted = *this;
  sorted.dims.sort_by_source();
  return sorted.host_run() == host_bytes();
}

Crossing Crossing::in_gpu_order() const {
  Crossing sorted = *this;
  std::ranges::sort(sorted.dims, {}, &Dim::dst);
  return sorted;
}

Copy Crossing::as_copy() const {
  const End &dst = is_upload ? gpu : host, &src = is_upload ? host : gpu;
  Copy copy{dst.address, src.address, dst.width, src.width, casting, dims, src.storage};
  if (!is_upload) swap_sides(copy.dims);
  simplify(copy);
  return copy;
}

Crossing Crossing::part(const Blocks::Block& block) const {
  Crossing part = *this;
  part.gpu.address += block.dst;
  part.host.address += block.src;
  part.dims = block.dims;
  return part;
}

Crossing Crossing::with_packed_host(uint64_t address, int width, Casting rest) const {
  Crossing packed = *this;
  packed.host = {address, width};
  packed.casting = rest;
  pack(packed.dims, &Dim::src, width);
  if (packed.dims.rank() == 0) packed.dims.push_back({1, gpu.width, width});
  return packed;
}

Crossing Crossing::with_packed_gpu(uint64_t address, int width, Casting rest) const {
  Crossing packed = *this;
  packed.gpu = {address, width};
  packed.casting = rest;
  pack(packed.dims, &Dim::dst, width);
  if (packed.dims.rank() == 0) packed.dims.push_back({1, width, host.width});
  return packed;
}

Dims Crossing::take_broadcast() {
  Dims broadcast;
  while (dims.rank() > 0 && dims[0].src == 0) broadcast.push_back(dims.take(0));
  if (dims.rank() == 0) dims.push_back({1, gpu.width, host.width});
  return broadcast;
}

Copy Crossing::spread_along(const Dim& broadcast) {
  Copy copy{gpu.address + broadcast.dst, gpu.address, gpu.width, gpu.width, {}, dims, gpu.storage};
  for (Dim& dim : copy.dims) dim.src = dim.dst;
  copy.dims.push_back({broadcast.size - 1, broadcast.dst, 0});
  simplify(copy);
  dims.push_back(broadcast);
  return copy;
}

int Crossing::pitched_dim() const {
  int best = 0;
  for (int i = 1; i < dims.rank(); ++i) {
    const auto [least, most] = std::minmax(dims[i].dst, dims[i].src);
    if (least >= shared_run() && most <= kLongestPitch && (best == 0 || dims[i].size > dims[best].size)) best = i;
  }
  return best;
}

}  // namespace gemscopy::layout
