#include "engine/host_copier.h"

#include <ATen/TensorIterator.h>
#include <ATen/ops/copy_native.h>
#include <ATen/ops/from_blob.h>

#include "engine/allocate.h"
#include "plan/planner.h"

namespace gemscopy::engine {
namespace {

using layout::Crossing;

// As integers every bit survives, that of a bool or a NaN too.
at::ScalarType plain_bits_of(int width) {
  constexpr at::ScalarType kByLogWidth[] = {at::kByte, at::kShort, at::kInt, at::kLong, at::kComplexDouble};
  return kByLogWidth[std::countr_zero<unsigned>(width)];
}

// By aten's own kernel. Up to at::internal::GRAIN_SIZE elements, that stays on this thread and starts no OpenMP pool.
void copy_on_cpu(const layout::Copy& copy, at::ScalarType dst_dtype, at::ScalarType src_dtype) {
  const auto tensor_at = [&](uint64_t address, int width, int64_t layout::Dim::* stride, at::ScalarType dtype) {
    at::DimVector sizes, strides;
    for (int i = copy.dims.rank() - 1; i >= 0; --i) {
      sizes.push_back(copy.dims[i].size);
      strides.push_back(copy.dims[i].*stride / width);
    }
    return at::from_blob(reinterpret_cast<void*>(address), sizes, strides,
                         copy.is_raw() ? plain_bits_of(width) : dtype);
  };
  at::Tensor dst = tensor_at(copy.dst, copy.dst_width, &layout::Dim::dst, dst_dtype);
  at::native::copy_(dst, tensor_at(copy.src, copy.src_width, &layout::Dim::src, src_dtype));
}

}  // namespace

plan::Carrier HostCopier::carrier_of(const Crossing& pinned) const {
  return plan::best_carrier(pinned, spare_bytes_ >= pinned.host.width, machine_.thresholds);
}

void HostCopier::copy_in_place(const Crossing& pinned) const {
  const auto queue = [&](const layout::EngineCopy& copy) { return machine_.link->queue(copy); };
  const plan::Carrier carrier = carrier_of(pinned);
  if (carrier == plan::Carrier::kEngineAndTemporary) {
    copy_through_temporary(pinned, pinned.host.width, pinned.casting,
                           [&](const Crossing& block) { HostCopier(machine_, device_, 0).copy_in_place(block); });
  } else if (carrier == plan::Carrier::kKernels || !for_each_engine_copy(pinned, queue)) {
    copy_by_kernels(pinned);
  }
}

// Note [Turns]
// A kernel holds its SMs while it waits for the link, and a matmul needs them all. So each launch carries little, and
// the kernels of other streams get their turn between two.
void HostCopier::copy_by_kernels(const Crossing& pinned) const {
  const plan::Thresholds tuned = plan::over_link(machine_.thresholds);
  for_each_block(pinned, layout::ceil_div(tuned.turn_bytes, pinned.host.width),
                 [&](const Crossing& block) { launch_or_decline(machine_, plan::plan_copy(block.as_copy(), tuned)); });
}

void HostCopier::copy_through_temporary(const Crossing& crossing, int width, layout::Casting on_gpu,
                                        Copier to_or_from_it) const {
  const int64_t most = std::min(spare_bytes_ / width, crossing.dims.count());
  const at::Tensor temporary = allocate({most * width}, at::kByte, device_);
  const auto address = reinterpret_cast<uint64_t>(temporary.const_data_ptr());
  for_each_block(crossing, most, [&](const Crossing& block) {
    const layout::Copy rest = block.with_packed_host(address, width, on_gpu).as_copy();
    if (block.is_upload) to_or_from_it(block.with_packed_gpu(address, width, {}));
    launch_or_decline(machine_, plan::plan_copy(rest, machine_.thresholds));
    if (!block.is_upload) to_or_from_it(block.with_packed_gpu(address, width, {}));
  });
}

void HostCopier::copy_staged(const Crossing& crossing, const Staging& staging) const {
  const plan::Thresholds& tuned = machine_.thresholds;
  const int width = c10::elementSize(staging.dtype);
  const bool casts_on_cpu = staging.dtype != staging.host_dtype;
  const layout::Casting on_gpu = casts_on_cpu ? layout::Casting{} : crossing.casting;
  const layout::Dim& row = crossing.dims[0];
  const bool only_copies_rows = !casts_on_cpu && row.src == width && row.size * width >= tuned.long_row_bytes;
  const bool needs_temporary = spare_bytes_ >= width && !crossing.with_packed_host(0, width, on_gpu).is_flat();
  machine_.link->with_staging([&](uint64_t address) {
    const launch::Pipeline pipeline{
        .staging = address,
        .staged_width = width,
        .cpu_casting = casts_on_cpu ? crossing.casting : layout::Casting{},
        .gpu_casting = needs_temporary ? layout::Casting{} : on_gpu,
        .chunk_bytes = plan::chunk_bytes_for(crossing.dims.count() * width, tuned),
        .piece_bytes = static_cast<int64_t>(tuned.piece_bytes),
        .threads = static_cast<int>(
            std::min<int64_t>(staging.threads, plan::threads_for(crossing.host_bytes(), only_copies_rows, tuned))),
        .queue = [&](const Crossing& chunk) { HostCopier(machine_, device_, 0).copy_in_place(chunk); },
        .copy_elements =
            [&](const layout::Copy& piece) {
              crossing.is_upload ? copy_on_cpu(piece, staging.dtype, staging.host_dtype)
                                 : copy_on_cpu(piece, staging.host_dtype, staging.dtype);
            },
        .most_elements = at::internal::GRAIN_SIZE};
    const auto run = [&](const Crossing& part) { machine_.link->run(pipeline, part); };
    needs_temporary ? copy_through_temporary(crossing, width, on_gpu, run) : run(crossing);
  });
}

}  // namespace gemscopy::engine
