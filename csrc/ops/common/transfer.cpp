#include "ops/common/transfer.h"

#include <c10/util/strides.h>

#include <ranges>

#include "engine/host/copier.h"
#include "engine/host/list_copier.h"
#include "engine/jobs/copy.h"
#include "engine/jobs/fill.h"
#include "engine/tensors/allocate.h"
#include "engine/tensors/dtypes.h"
#include "layout/overlap.h"

namespace gemscopy::ops {
namespace {

void copy_by_aten(Reason reason, const Operand& dst, const Operand& src, bool non_blocking) {
  const Fallback fallback(reason);
  // aten may turn a bool byte of 2 into 1, and a same-dtype copy keeps every bit.
  if (dst.base.scalar_type() == at::kBool && src.base.scalar_type() == at::kBool) {
    dst.as_tensor(at::kByte).copy_(src.as_tensor(at::kByte), non_blocking);
  } else {
    dst.as_tensor().copy_(src.as_tensor(), non_blocking);
  }
}

// What the overlap job does, for operands that it cannot take.
void transfer_through_temporary(const CopyBuilder& copy, bool non_blocking) {
  const auto& [dst, src, written, read, _] = copy;
  const int64_t most = layout::ceil_div(executor_of(dst.base.device()).tuning.overlap.shift_bytes, read.width);
  if (c10::multiply_integers(dst.sizes) <= most || !layout::is_shift(written, read))
    return transfer(dst, snapshot(src), non_blocking);
  const at::Tensor temporary = allocate({most}, src.base.scalar_type(), src.base.device());
  for_each_block_of_shift(layout::normalize(written, read, layout::kUnwidened), most,
                          [&](const layout::Blocks::Block& block) {
                            at::DimVector sizes, strides;
                            for (const layout::Dim& dim : std::views::reverse(block.dims)) {
                              sizes.push_back(dim.size);
                              strides.push_back(dim.src / read.width);
                            }
                            const at::DimVector dense = c10::contiguous_strides(sizes);
                            const int64_t offset = block.src / read.width;
                            transfer({temporary, sizes, dense, 0}, {src.base, sizes, strides, src.offset + offset});
                            transfer({dst.base, sizes, strides, dst.offset + offset}, {temporary, sizes, dense, 0});
                          });
}

Obstacle transfer_between_devices(const Operand& dst, const Operand& src, bool non_blocking) {
  if (is_host_scalar(dst, src, non_blocking)) {
    const plan::ElementBytes element = host_element_as(src, dst.base.scalar_type());
    if (!non_blocking) wait_as_aten_does(dst.base.device());
    return attempt([&] { run_fill(dst, element); });
  }
  if (!crosses_link(dst.base, src.base)) return Reason::kCrossDevice;
  const HostCopier copier(dst, src, non_blocking, HostCopier::kNamedOp);
  const Obstacle obstacle = copier.obstacle() ? copier.obstacle() : attempt([&] { copier.run(); });
  if (obstacle) copier.keep_aten_in_stream_order();
  return obstacle;
}

void transfer_list(at::ArrayRef<Transfer> transfers, bool non_blocking, bool checks_overlap) {
  if (transfers.empty()) return;
  if (crosses_link(transfers[0].dst.base, transfers[0].src.base)) {
    const HostListCopier copier(transfers, non_blocking);
    if (copier.is_possible() && !attempt([&] { copier.run(); })) return;
  }
  const auto is_ours = [device = transfers[0].dst.base.device()](const Transfer& piece) {
    return piece.dst.base.device() == device && !copy_obstacle(piece.dst.base, piece.src.base);
  };
  if (std::ranges::all_of(transfers, is_ours) && !attempt([&] { run_list(transfers, checks_overlap); })) return;
  for (const auto& [dst, src] : transfers) {
    if (!dst.is_empty()) dst.to_write(), src.to_read();  // a storage that has shrunk raises before any write
  }
  for (const auto& [dst, src] : transfers) transfer(dst, src, non_blocking);
}

}  // namespace

// Not a pinned one, which an earlier asynchronous copy may still be writing, nor a non-blocking cast, which aten does
// on the GPU.
bool is_host_scalar(const Operand& dst, const Operand& src, bool non_blocking) {
  return src.sizes.empty() && src.base.is_cpu() && dst.base.is_cuda() && !copy_obstacle(dst.base, dst.base) &&
         !element_obstacle(dst.base, src.base) && (!non_blocking || dst.base.dtype() == src.base.dtype()) &&
         !src.base.is_pinned();
}

void transfer(const Operand& dst, const Operand& src, bool non_blocking) {
  if (dst.is_empty()) return;
  const layout::View written = dst.to_write(), read = src.to_read();
  Obstacle obstacle = lazy_copy_obstacle(dst.base, src.base);
  if (obstacle == Reason::kCrossDevice) {
    obstacle = transfer_between_devices(dst, src, non_blocking);
  } else {
    const CopyBuilder copy{dst, src, written, read};
    if (copy.overlap == CopyBuilder::kSameData) return;
    if (!obstacle) obstacle = attempt([&] { copy.run(); });
    if (obstacle && copy.overlap == CopyBuilder::kPartial) return transfer_through_temporary(copy, non_blocking);
  }
  if (obstacle) copy_by_aten(*obstacle, dst, src, non_blocking);
}

at::Tensor snapshot(const Operand& src) {
  const Distinct distinct(src);
  at::Tensor copy = allocate(distinct.sizes, src.base.scalar_type(), src.base.device());
  transfer(copy, {src.base, distinct.sizes, distinct.strides, src.offset});
  copy.unsafeGetTensorImpl()->set_sizes_and_strides(src.sizes, distinct.strides_in_copy);
  return copy;
}

void transfer_in_order(at::ArrayRef<Transfer> transfers, bool non_blocking) {
  transfer_list(transfers, non_blocking, /*checks_overlap=*/true);
}

void transfer_disjoint(at::ArrayRef<Transfer> transfers, bool non_blocking) {
  transfer_list(transfers, non_blocking, /*checks_overlap=*/false);
}

void write_value(const Operand& dst, const at::Scalar& value) {
  Obstacle obstacle = copy_obstacle(dst.base, dst.base);
  if (!obstacle) {
    const auto element = element_of(value, dst.base.scalar_type());
    obstacle = element ? attempt([&] { run_fill(dst, *element); }) : Reason::kDtype;
  }
  if (!obstacle) return;
  const Fallback fallback(*obstacle);
  dst.as_tensor().fill_(value);
}

void write_zeros(const Operand& dst) {
  Obstacle obstacle = copy_obstacle(dst.base, dst.base);
  if (!obstacle) obstacle = attempt([&] { run_fill(dst, {}); });
  if (!obstacle) return;
  const Fallback fallback(*obstacle);
  dst.as_tensor().zero_();
}

}  // namespace gemscopy::ops
