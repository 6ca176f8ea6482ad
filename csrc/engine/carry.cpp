#include "engine/carry.h"

#include <ATen/ops/copy_native.h>
#include <ATen/ops/from_blob.h>

#include <deque>

#include "engine/allocate.h"
#include "plan/planner.h"

namespace gemscopy::engine {
namespace {

using layout::Crossing;

constexpr int64_t kLongHostRow = 1024;

// As integers every bit survives, that of a bool or a NaN too.
at::ScalarType plain_bits_of(at::ScalarType dtype) {
  constexpr at::ScalarType kByLogWidth[] = {at::kByte, at::kShort, at::kInt, at::kLong, at::kComplexDouble};
  return kByLogWidth[std::countr_zero(c10::elementSize(dtype))];
}

// By aten's own kernel, which uses torch's threads.
void copy_on_host(const Crossing& block, at::ScalarType host_dtype, uint64_t chunk, at::ScalarType wire) {
  if (host_dtype == wire) host_dtype = wire = plain_bits_of(wire);
  at::DimVector sizes, strides;
  for (int i = block.dims.rank() - 1; i >= 0; --i) {
    sizes.push_back(block.dims[i].size);
    strides.push_back(block.dims[i].src / block.host.width);
  }
  // aten gives each thread a fixed number of elements at least, so long rows keep more of them busy as bytes.
  if (host_dtype == wire && strides.back() == 1 && sizes.back() >= kLongHostRow) {
    for (int64_t& stride : strides) stride *= block.host.width;
    sizes.back() *= std::exchange(strides.back(), 1);
    host_dtype = wire = at::kByte;
  }
  at::Tensor own = at::from_blob(reinterpret_cast<void*>(block.host.address), sizes, strides, host_dtype);
  at::Tensor packed = at::from_blob(reinterpret_cast<void*>(chunk), sizes, wire);
  block.is_upload ? at::native::copy_(packed, own) : at::native::copy_(own, packed);
}

}  // namespace

void Porter::carry(const Crossing& pinned) const {
  const auto queue = [&](const layout::EngineCopy& copy) { return machine_.link->queue(copy); };
  const plan::Carrier carrier = plan::best_carrier(pinned, spare_bytes_ >= pinned.host.width, machine_.thresholds);
  if (carrier == plan::Carrier::kEngineAndTemporary) return carry_through_temporary(pinned);
  if (carrier == plan::Carrier::kKernels || !for_each_engine_copy(pinned, queue)) carry_by_kernels(pinned);
}

// Note [Turns]
// A kernel holds its SMs while it waits for the link, and a matmul needs them all. So each launch carries little, and
// the kernels of other streams get their turn between two.
void Porter::carry_by_kernels(const Crossing& pinned) const {
  const plan::Thresholds tuned = plan::over_link(machine_.thresholds);
  for_each_block(pinned, layout::ceil_div(tuned.turn_bytes, pinned.host.width),
                 [&](const Crossing& block) { launch_or_decline(machine_, plan::plan_copy(block.as_copy(), tuned)); });
}

void Porter::carry_through_temporary(const Crossing& pinned) const {
  const int width = pinned.host.width;
  const int64_t most = std::min<int64_t>(spare_bytes_, machine_.thresholds.link_temporary_bytes) / width;
  const at::Tensor temporary = allocate({std::min(most * width, pinned.host_bytes())}, at::kByte, device_);
  const auto address = reinterpret_cast<uint64_t>(temporary.const_data_ptr());
  const Porter direct(machine_, device_, 0);
  for_each_block(pinned, most, [&](const Crossing& block) {
    const layout::Copy on_gpu = block.with_packed_host(address, width, block.casting).as_copy();
    if (block.is_upload) direct.carry(block.with_packed_gpu(address));
    launch_or_decline(machine_, plan::plan_copy(on_gpu, machine_.thresholds));
    if (!block.is_upload) direct.carry(block.with_packed_gpu(address));
  });
}

void Porter::carry_in_chunks(const Crossing& crossing, at::ScalarType host_dtype, at::ScalarType wire,
                             Staging::Ring& ring) const {
  const Link& link = *machine_.link;
  const int width = c10::elementSize(wire);
  const layout::Casting on_gpu = wire == host_dtype ? crossing.casting : layout::Casting{};
  const int64_t wanted_bytes = plan::chunk_bytes_for(crossing.dims.count(), width, machine_.thresholds);
  std::deque<std::pair<Crossing, const Staging::Chunk*>> arriving;
  const auto drain_oldest = [&] {
    const auto& [block, chunk] = arriving.front();
    link.wait_for(*chunk->in_use_until);
    copy_on_host(block, host_dtype, chunk->address, wire);
    arriving.pop_front();
  };
  for_each_block(crossing, layout::ceil_div(std::min(wanted_bytes, Staging::kChunkBytes), width),
                 [&](const Crossing& block) {
                   if (arriving.size() == Staging::kChunks) drain_oldest();
                   Staging::Chunk& chunk = ring.next();
                   if (chunk.in_use_until) link.wait_for(*chunk.in_use_until);
                   if (block.is_upload) copy_on_host(block, host_dtype, chunk.address, wire);
                   carry(block.with_packed_host(chunk.address, width, on_gpu));
                   chunk.in_use_until = link.mark();
                   if (!block.is_upload) arriving.emplace_back(block, &chunk);
                 });
  while (!arriving.empty()) drain_oldest();
}

}  // namespace gemscopy::engine
