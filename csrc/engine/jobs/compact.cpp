#include "engine/jobs/compact.h"

#include <ATen/ops/count_nonzero.h>
#include <c10/util/strides.h>

#include "engine/host/link.h"
#include "engine/jobs/copy.h"
#include "engine/runtime/run.h"

namespace gemscopy::engine {
namespace {

using layout::Compact;

// A float's sign does not make it differ from zero.
uint64_t significant_bits(at::ScalarType dtype) {
  const at::ScalarType real = c10::toRealValueType(dtype);
  uint64_t bits = UINT64_MAX;
  for (size_t end = 64; end != 0 && c10::isFloatingType(real); end -= 8 * c10::elementSize(real))
    bits ^= uint64_t{1} << (end - 1);
  return bits;
}

uint64_t address_of(const at::Tensor& scratch) { return reinterpret_cast<uint64_t>(scratch.const_data_ptr()); }

// Nothing if the kernel cannot walk the slices.
std::optional<Compact> rows_of(const layout::View& table, int64_t first_dim, int64_t mask_dims, uint64_t packed,
                               at::IntArrayRef packed_strides, bool is_select) {
  std::optional<Compact> rows(std::in_place, is_select, table.width);
  rows->slice.addresses = {table.address, packed};
  rows->place_step = packed_strides[first_dim] * table.width;
  for (int64_t dim = table.sizes.size(); dim-- > 0;) {
    layout::Lockstep::Axis axis{table.sizes[dim], {table.strides[dim] * table.width}};
    const bool is_masked = dim >= first_dim && dim < first_dim + mask_dims;
    if (!is_masked)
      axis.strides[Compact::kPacked] = packed_strides[dim < first_dim ? dim : dim + 1 - mask_dims] * table.width;
    (is_masked ? rows->positions : rows->slice).push_back(axis);
  }
  if (!rows->normalize()) rows.reset();
  return rows;
}

// Of a source that holds whole slices, one after another.
at::DimVector strides_of_slices(const at::Tensor& table, int64_t mask_dims) {
  return c10::contiguous_strides(table.sizes().slice(mask_dims - 1));
}

}  // namespace

int CompactBuilder::most_mask_dims() { return plan::CompactJob::most_coordinates(); }

CompactBuilder::CompactBuilder(const at::Tensor& mask) : mask_(mask), dense_(mask) {
  if (!mask.is_contiguous()) {
    dense_ = allocate(mask.sizes(), mask.scalar_type(), mask.device());
    const Operand dst(dense_), src(mask);
    CopyBuilder{dst, src, dst.to_write(), src.to_read()}.run();
  }
  const layout::View read = Operand(dense_).to_read();
  layout_ = {read.address, read.width, mask.numel(), significant_bits(mask.scalar_type())};
  scratch_ = allocate({plan::MaskCounts(layout_).scratch_bytes()}, at::kByte, mask.device());
}

int64_t CompactBuilder::count() {
  count_ = fetch_sum(mask_.device(), plan::MaskCounts(layout_).groups, [&](uint64_t host_totals) {
    run_job(mask_.device(), plan::CompactJob{layout_, address_of(scratch_), host_totals});
  });
  if (executor_of(mask_.device()).is_dry_run) {  // the plans that follow depend on it
    const ByAten by_aten;
    count_ = at::count_nonzero(mask_).item<int64_t>();
  }
  return count_;
}

at::Tensor CompactBuilder::coordinates() const {
  at::Tensor result = allocate({count_, mask_.dim()}, {1, std::max<int64_t>(count_, 1)}, at::kLong, mask_.device());
  write_coordinates(result);
  return result;
}

void CompactBuilder::write_coordinates(const at::Tensor& dst) const {
  if (count_ == 0) return;
  const layout::View written = Operand(dst).to_write();
  const layout::Coordinates places{written.address, dst.stride(0) * written.width, dst.stride(1) * written.width,
                                   mask_.sizes()};
  run_job(mask_.device(),
          plan::CompactJob{.mask = layout_, .scratch = address_of(scratch_), .coordinates = &places, .places = count_});
}

void CompactBuilder::aim(Table table, at::IntArrayRef packed_strides, bool is_select) {
  table_ = std::move(table);
  is_select_ = is_select;
  if (count_ == 0) return;
  const auto& [tensor, first_dim] = table_;
  const auto rows = rows_of(Operand(tensor).to_describe(), first_dim, mask_.dim(), 0, packed_strides, is_select);
  // Beside its result, aten holds the coordinates and nothing else.
  const int64_t held = scratch_.nbytes() + (dense_.is_same(mask_) ? 0 : dense_.nbytes());
  if (rows && (!is_select || held <= count_ * mask_.dim() * int64_t{sizeof(int64_t)})) {
    const plan::CompactJob job{.mask = layout_, .scratch = 0, .rows = &*rows, .places = count_};
    if (job.can_move_rows() && job.moving_rows_pays(executor_of(mask_.device()).tuning.compact)) return;
  }

  const at::Tensor list = coordinates();
  dense_ = scratch_ = at::Tensor();
  IndexedBuilder& job = by_list_.emplace(at::DimVector(tensor.sizes()), at::DimVector(tensor.strides()));
  for (at::DimVector* of_dims : {&job.sizes, &job.table_strides})
    of_dims->erase(of_dims->begin() + first_dim + 1, of_dims->begin() + first_dim + mask_.dim());
  job.sizes[first_dim] = count_;
  job.table_strides[first_dim] = 0;
  at::DimVector along(job.sizes.size());
  along[first_dim] = 1;
  for (int64_t dim = 0; dim < mask_.dim(); ++dim)
    job.keys.push_back({Operand(list, {count_}, {1}, dim * count_).as_tensor(), along, first_dim + dim});
}

void CompactBuilder::move(const at::Tensor& packed, at::IntArrayRef packed_strides) const {
  if (count_ == 0) return;
  const Operand table(table_.tensor);
  if (by_list_) {
    if (!is_select_) return by_list_->write(table.base, packed, packed_strides);
    return by_list_->look_up(Operand(packed, by_list_->sizes, packed_strides, packed.storage_offset()).as_tensor(),
                             table.base);
  }
  const uint64_t address = (is_select_ ? Operand(packed).to_write() : Operand(packed).to_read()).address;
  const auto rows = rows_of(is_select_ ? table.to_read() : table.to_write(), table_.first_dim, mask_.dim(), address,
                            packed_strides, is_select_);
  const plan::CompactJob job{.mask = layout_, .scratch = address_of(scratch_), .rows = &rows.value(), .places = count_};
  if (!job.can_move_rows()) throw Declined{Reason::kLayout};  // the packed tensor is less aligned than a new one
  run_job(mask_.device(), job);
}

Obstacle CompactBuilder::uncounted_obstacle(const at::Tensor& table, int64_t mask_dims) {
  const auto rows = rows_of(Operand(table).to_describe(), 0, mask_dims, 0, strides_of_slices(table, mask_dims), false);
  const bool is_possible =
      rows && rows->positions.rank() <= plan::CompactJob::most_table_axes() && rows->slice.rank() == 1;
  return is_possible ? Obstacle() : Reason::kLayout;
}

void CompactBuilder::put_uncounted(const at::Tensor& table, const at::Tensor& source) const {
  const at::DimVector strides = strides_of_slices(table, mask_.dim());
  const uint64_t address = source.numel() == 0 ? 0 : Operand(source).to_read().address;
  const auto rows = rows_of(Operand(table).to_write(), 0, mask_.dim(), address, strides, false);
  const plan::CompactJob job{.mask = layout_,
                             .scratch = address_of(scratch_),
                             .host_totals = 0,
                             .rows = &rows.value(),
                             .places = source.numel() / strides[0]};
  if (!job.can_move_rows()) throw Declined{Reason::kLayout};
  run_job(mask_.device(), job);
}

}  // namespace gemscopy::engine
