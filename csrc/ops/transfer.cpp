#include "ops/transfer.h"

#include <c10/util/strides.h>

#include "ops/device.h"
#include "ops/dtypes.h"
#include "ops/test_hooks.h"
#include "plan/batch.h"
#include "plan/overlap.h"
#include "plan/planner.h"

namespace gemscopy::ops {
namespace {

// Only memory from outside torch can be misaligned.
bool is_misaligned(const at::Tensor& tensor) {
  return (reinterpret_cast<uint64_t>(tensor.storage().data()) & (tensor.itemsize() - 1)) != 0;
}

plan::Copy normal_form(const Operand& dst, const Operand& src) {
  const plan::View written = dst.to_write();
  plan::Copy copy =
      plan::normalize(written, src.to_read(), *casting_between(src.base.scalar_type(), dst.base.scalar_type()));
  copy.size_scale = test_hooks.size_scale;
  return copy;
}

void copy_by_aten(Reason reason, const Operand& dst, const Operand& src, bool non_blocking) {
  const Fallback fallback(reason);
  // aten may turn a bool byte of 2 into 1, and a same-dtype copy keeps every bit.
  if (dst.base.scalar_type() == at::kBool && src.base.scalar_type() == at::kBool) {
    dst.as_tensor(at::kByte).copy_(src.as_tensor(at::kByte), non_blocking);
  } else {
    dst.as_tensor().copy_(src.as_tensor(), non_blocking);
  }
}

Obstacle launch_fill(const Operand& dst, const plan::ElementBytes& element) {
  if (dst.is_empty()) return std::nullopt;
  const plan::View view = dst.to_write();
  return launch_on(dst.base.device(), [&](plan::Sink& sink) { plan::plan_fill(view, element, sink); });
}

Obstacle launch_host_scalar(const Operand& dst, const Operand& src) {
  const at::Tensor value = src.as_tensor().to(dst.base.scalar_type());
  plan::ElementBytes element{};
  std::memcpy(element.data(), value.const_data_ptr(), value.itemsize());
  return launch_fill(dst, element);
}

// The operands are not empty, and do not overlap unless the move is `in_place`.
void move(const Operand& dst, const Operand& src, bool non_blocking, bool in_place = false) {
  Obstacle obstacle = copy_obstacle(dst.base, src.base);
  if (!obstacle) {
    const plan::Copy copy = normal_form(dst, src);
    obstacle = launch_on(dst.base.device(), [&](plan::Sink& sink) { plan::plan_copy(copy, sink); }, in_place);
  } else if (is_host_scalar(dst, src, non_blocking)) {
    obstacle = launch_host_scalar(dst, src);
  }
  if (obstacle) copy_by_aten(*obstacle, dst, src, non_blocking);
}

bool can_batch(at::ArrayRef<Transfer> transfers) {
  const c10::Device device = transfers[0].dst.base.device();
  return !device_obstacle(device) && std::ranges::all_of(transfers, [&](const Transfer& one) {
    return one.dst.base.device() == device && one.src.base.device() == device &&
           !element_obstacle(one.dst.base, one.src.base);
  });
}

// False if a kernel did not load.
bool launch_batch(at::ArrayRef<Transfer> transfers) {
  return !launch_on(transfers[0].dst.base.device(), [&](plan::Sink& sink) {
    plan::Batch batch(sink);
    for (const auto& [dst, src] : transfers) {
      if (!dst.is_empty()) batch.add(normal_form(dst, src));
    }
    batch.finish();
  });
}

}  // namespace

Obstacle element_obstacle(const at::Tensor& dst, const at::Tensor& src) {
  if (dst.is_conj() || dst.is_neg() || src.is_conj() || src.is_neg()) return Reason::kConjOrNeg;
  if (!casting_between(src.scalar_type(), dst.scalar_type())) return Reason::kDtype;
  if (is_misaligned(dst) || is_misaligned(src)) return Reason::kMisaligned;
  return std::nullopt;
}

Obstacle copy_obstacle(const at::Tensor& dst, const at::Tensor& src) {
  if (dst.device() != src.device()) return Reason::kCrossDevice;
  const Obstacle obstacle = device_obstacle(dst.device());
  return obstacle ? obstacle : element_obstacle(dst, src);
}

Obstacle fill_obstacle(const at::Tensor& dst) { return copy_obstacle(dst, dst); }

bool is_host_scalar(const Operand& dst, const Operand& src, bool non_blocking) {
  return src.sizes.empty() && src.base.is_cpu() && dst.base.is_cuda() && !fill_obstacle(dst.base) &&
         !element_obstacle(dst.base, src.base) && (!non_blocking || dst.base.dtype() == src.base.dtype()) &&
         !src.base.is_pinned();
}

bool may_overlap(const Operand& dst, const Operand& src) {
  if (dst.is_empty() || src.is_empty()) return false;
  const plan::View written = dst.to_write(), read = src.to_read();
  return dst.base.device() == src.base.device() && plan::may_overlap(written, read);
}

Overlap overlap_of(const Operand& dst, const Operand& src, const plan::View& written, const plan::View& read) {
  if (!plan::may_overlap(written, read)) return Overlap::kNone;
  if (is_same_data(dst, src)) return Overlap::kSameData;
  if (dst.has_lazy_bit() || src.has_lazy_bit() || !plan::is_in_place(written, read)) return Overlap::kHazard;
  if (dst.base.dtype() != src.base.dtype()) return Overlap::kInPlace;
  return written.address == read.address ? Overlap::kSameData : Overlap::kHazard;
}

Overlap overlap_of(const Operand& dst, const Operand& src) {
  const plan::View written = dst.to_write(), read = src.to_read();
  return dst.base.device() == src.base.device() ? overlap_of(dst, src, written, read) : Overlap::kNone;
}

Distinct::Distinct(const Operand& src) : sizes(src.sizes), strides(src.strides) {
  for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = strides[i] == 0 ? 1 : sizes[i];
  // Windows that overlap hold fewer elements than they show.
  if (const int64_t span = src.at_address(0).extent() / src.base.itemsize(); span < c10::multiply_integers(sizes)) {
    sizes = {span};
    strides = {1};
    strides_in_copy = src.strides;
    return;
  }
  strides_in_copy = c10::contiguous_strides(sizes);
  for (size_t i = 0; i < sizes.size(); ++i) strides_in_copy[i] *= strides[i] != 0;
}

at::Tensor snapshot(const Operand& src) {
  const Distinct distinct(src);
  at::Tensor copy = allocate(distinct.sizes, src.base.scalar_type(), src.base.device());
  move(copy, {src.base, distinct.sizes, distinct.strides, src.offset}, /*non_blocking=*/false);
  copy.unsafeGetTensorImpl()->set_sizes_and_strides(src.sizes, distinct.strides_in_copy);
  return copy;
}

void transfer(const Operand& dst, const Operand& src, bool non_blocking) {
  if (dst.is_empty()) return;
  const Overlap overlap = overlap_of(dst, src);
  if (overlap == Overlap::kHazard) return move(dst, snapshot(src), non_blocking);
  if (overlap != Overlap::kSameData) move(dst, src, non_blocking, overlap == Overlap::kInPlace);
}

void transfer_in_order(at::ArrayRef<Transfer> transfers, bool non_blocking) {
  std::vector<plan::View> written, read;
  written.reserve(transfers.size());
  read.reserve(transfers.size());
  for (const auto& [dst, src] : transfers) {
    if (dst.is_empty()) continue;
    written.push_back(dst.to_write());
    read.push_back(src.to_read());
  }
  if (!plan::any_may_overlap(written, read)) return transfer_disjoint(transfers, non_blocking);
  for (const auto& [dst, src] : transfers) transfer(dst, src, non_blocking);
}

void transfer_disjoint(at::ArrayRef<Transfer> transfers, bool non_blocking) {
  if (transfers.empty() || (can_batch(transfers) && launch_batch(transfers))) return;
  for (const auto& [dst, src] : transfers) transfer(dst, src, non_blocking);
}

void write_value(const Operand& dst, const at::Scalar& value) {
  Obstacle obstacle = fill_obstacle(dst.base);
  if (!obstacle) {
    const auto element = element_of(value, dst.base.scalar_type());
    obstacle = element ? launch_fill(dst, *element) : Reason::kDtype;
  }
  if (!obstacle) return;
  const Fallback fallback(*obstacle);
  dst.as_tensor().fill_(value);
}

void write_zeros(const Operand& dst) {
  Obstacle obstacle = fill_obstacle(dst.base);
  if (!obstacle) obstacle = launch_fill(dst, {});
  if (!obstacle) return;
  const Fallback fallback(*obstacle);
  dst.as_tensor().zero_();
}

}  // namespace gemscopy::ops
