#include "engine/move.h"

#include <c10/util/strides.h>

#include <ranges>

#include "engine/allocate.h"
#include "engine/dtypes.h"
#include "engine/fill.h"
#include "engine/host_move.h"
#include "layout/overlap.h"
#include "plan/planner.h"

namespace gemscopy::engine {
namespace {

// Only memory from outside torch can be misaligned.
[[gnu::always_inline]] inline bool is_misaligned(const at::Tensor& tensor) {
  return (reinterpret_cast<uint64_t>(tensor.storage().data()) & (tensor.itemsize() - 1)) != 0;
}

// Not a pinned one, which an earlier asynchronous copy may still be writing, nor a non-blocking cast, which aten does
// on the GPU.
bool is_host_scalar(const Operand& dst, const Operand& src, bool non_blocking) {
  return src.sizes.empty() && src.base.is_cpu() && dst.base.is_cuda() && !fill_obstacle(dst.base) &&
         !element_obstacle(dst.base, src.base) && (!non_blocking || dst.base.dtype() == src.base.dtype()) &&
         !src.base.is_pinned();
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

// For operands that share bytes. In a cast in place, the thread that overwrites an element has read it first.
Way::Kind way_around(const Operand& dst, const Operand& src, const layout::View& written, const layout::View& read) {
  if (is_same_data(dst, src)) return Way::kNothing;
  if (!dst.has_lazy_bit() && !src.has_lazy_bit() && layout::is_in_place(written, read)) {
    if (dst.base.dtype() != src.base.dtype()) return Way::kDirect;
    if (written.address == read.address) return Way::kNothing;
  }
  const bool is_large =
      c10::multiply_integers(dst.sizes) * read.width > machine_of(dst.base.device()).thresholds.shift_bytes;
  return is_large && layout::is_shift(written, read) ? Way::kShift : Way::kThroughTemporary;
}

// As memmove does, it starts at the end towards which the elements move, so a block overwrites only what has been read.
void shift(const Operand& dst, const Operand& src, const layout::View& written, const layout::View& read) {
  const int64_t most = layout::ceil_div(machine_of(dst.base.device()).thresholds.shift_bytes, read.width);
  const at::Tensor temporary = allocate({most}, src.base.scalar_type(), src.base.device());
  const layout::Blocks blocks(layout::normalize(written, read, {.cast = 0}).dims, most);
  for (int64_t i = 0; i < blocks.count(); ++i) {
    const layout::Blocks::Block block = blocks[written.address > read.address ? blocks.count() - 1 - i : i];
    at::DimVector sizes, strides;
    for (const layout::Dim& dim : std::views::reverse(block.dims)) {
      sizes.push_back(dim.size);
      strides.push_back(dim.src / read.width);
    }
    const at::DimVector dense = c10::contiguous_strides(sizes);
    const int64_t offset = block.src / read.width;
    transfer({temporary, sizes, dense, 0}, {src.base, sizes, strides, src.offset + offset});
    transfer({dst.base, sizes, strides, dst.offset + offset}, {temporary, sizes, dense, 0});
  }
}

}  // namespace

Obstacle element_obstacle(const at::Tensor& dst, const at::Tensor& src) {
  if (dst.is_conj() || dst.is_neg() || src.is_conj() || src.is_neg()) return Reason::kConjOrNeg;
  if (!cast_between(src.scalar_type(), dst.scalar_type())) return Reason::kDtype;
  if (is_misaligned(dst) || is_misaligned(src)) return Reason::kMisaligned;
  return std::nullopt;
}

Obstacle copy_obstacle(const at::Tensor& dst, const at::Tensor& src) {
  if (dst.device() != src.device() || (dst.is_cpu() && crosses_link(dst, src))) return Reason::kCrossDevice;
  const Obstacle obstacle = machine_of(dst.device()).obstacle;
  return obstacle ? obstacle : element_obstacle(dst, src);
}

Way way_of(const Operand& dst, const Operand& src, const layout::View& written, const layout::View& read,
           bool non_blocking) {
  const Obstacle obstacle = copy_obstacle(dst.base, src.base);
  if (obstacle == Reason::kCrossDevice) {
    return is_host_scalar(dst, src, non_blocking) ? Way{Way::kAsFill, std::nullopt} : Way{Way::kDirect, obstacle};
  }
  return {layout::may_overlap(written, read) ? way_around(dst, src, written, read) : Way::kDirect, obstacle};
}

layout::Casting casting_between(const at::Tensor& dst, const at::Tensor& src, const Machine& machine) {
  const int cast = *cast_between(src.scalar_type(), dst.scalar_type());
  return {cast, cast != layout::kRaw && machine.saturates_e4m3};
}

layout::Copy normal_form(const at::Tensor& dst, const at::Tensor& src, const layout::View& written,
                         const layout::View& read, const Machine& machine) {
  return layout::normalize(written, read, casting_between(dst, src, machine));
}

void transfer(const Operand& dst, const Operand& src, bool non_blocking) {
  if (dst.is_empty()) return;
  const layout::View written = dst.to_write(), read = src.to_read();
  auto [kind, obstacle] = way_of(dst, src, written, read, non_blocking);
  if (kind == Way::kNothing) return;
  if (kind == Way::kShift) return shift(dst, src, written, read);
  if (kind == Way::kThroughTemporary) return transfer(dst, snapshot(src), non_blocking);
  if (kind == Way::kAsFill) {
    const plan::ElementBytes element = host_element_as(src, dst.base.scalar_type());
    if (!non_blocking) wait_as_aten_does(dst.base.device());
    obstacle = launch_fill(dst, element);
  } else if (obstacle == Reason::kCrossDevice && crosses_link(dst.base, src.base)) {
    HostMove move(dst, src, non_blocking, HostMove::kNamedOp);
    obstacle = move.obstacle() ? move.obstacle() : move.run();
    if (obstacle) move.keep_aten_in_stream_order();
  } else if (!obstacle) {
    const Machine& machine = machine_of(dst.base.device());
    obstacle =
        machine.run(plan::plan_copy(normal_form(dst.base, src.base, written, read, machine), machine.thresholds));
  }
  if (obstacle) copy_by_aten(*obstacle, dst, src, non_blocking);
}

Distinct::Distinct(const Operand& src) : sizes(src.sizes), strides(src.strides) {
  for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = strides[i] == 0 ? 1 : sizes[i];
  // Windows that overlap hold fewer elements than they show.
  if (const int64_t span = src.to_describe().extent() / src.base.itemsize(); span < c10::multiply_integers(sizes)) {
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
  transfer(copy, {src.base, distinct.sizes, distinct.strides, src.offset});
  copy.unsafeGetTensorImpl()->set_sizes_and_strides(src.sizes, distinct.strides_in_copy);
  return copy;
}

}  // namespace gemscopy::engine
