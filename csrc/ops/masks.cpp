// nonzero, masked_select and masked_scatter_, under the override alone. index.cpp has x[mask].
#include <ATen/ExpandUtils.h>
#include <ATen/ops/masked_scatter_ops.h>
#include <ATen/ops/masked_select_ops.h>
#include <ATen/ops/nonzero_ops.h>
#include <c10/util/strides.h>

#include "engine/jobs/compact.h"
#include "ops/common/along_dim.h"
#include "ops/common/forms.h"

namespace gemscopy::ops {
namespace {

struct Nonzero : Body {
  std::optional<CompactBuilder> job;

  explicit Nonzero(const Tensor& self) : Body(self) {
    dtype = at::kLong;
    read = {{&self}};
    is_sized_late = true;
    nested_writes = 2;  // resize_ and set_
  }

  Route route() const {
    if (like.numel() == 0 || like.dim() == 0) return Route::in_parts_if(true);
    if (like.dim() > CompactBuilder::most_mask_dims()) return Reason::kLayout;
    return route_to_count(route_if(is_classic(like.scalar_type()) || like.scalar_type() == at::kComplexHalf));
  }

  void prepare() {
    sizes = {job.emplace(like).count(), like.dim()};
    strides = {1, std::max<int64_t>(sizes[0], 1)};
  }

  void write(const Tensor& dst) const { job->write_coordinates(dst); }
};

// aten resizes `out` without a warning, and gives it the result's strides unless it must copy into it.
struct NonzeroOut : IntoOut<Nonzero, at::_ops::nonzero_out> {
  using IntoOut::IntoOut;

  Tensor& run() {
    prepare();
    if (out.sizes() != at::IntArrayRef(sizes) || out.t().is_contiguous()) {
      out.resize_({sizes[1], sizes[0]});
      out.set_(out.t());
    }
    write(out);
    return out;
  }
};

Tensor expanded(const Tensor& tensor, at::IntArrayRef sizes) {
  if (tensor.sizes() == sizes) return tensor;
  const auto strides = at::inferExpandGeometry_dimvector(tensor.sizes(), tensor.strides(), sizes).strides;
  return Operand(tensor, sizes, strides, tensor.storage_offset()).as_tensor();
}

// A table and a mask of one shape, in their own order. Where the mask is expanded along the table's rows, it has one
// element for each.
struct ByRows {
  Tensor table, mask;

  ByRows(const Tensor& self, const Tensor& bools, at::IntArrayRef shape) {
    TORCH_CHECK(bools.scalar_type() == at::kBool);
    const at::IntArrayRef sizes = shape.empty() ? at::IntArrayRef(kOne) : shape;
    table = expanded(self, sizes);
    mask = expanded(bools, sizes);
    int64_t dims = sizes.size(), row = 1, step = 0;
    for (; dims > 1 && (sizes[dims - 1] == 1 || mask.stride(dims - 1) == 0); --dims) {
      if (row == 1) step = table.stride(dims - 1);
      if (sizes[dims - 1] != 1 && table.stride(dims - 1) != row * step) break;
      row *= sizes[dims - 1];
    }
    if (dims == std::ssize(sizes)) return;
    mask = Operand(mask, sizes.slice(0, dims), mask.strides().slice(0, dims), mask.storage_offset()).as_tensor();
  }

  int64_t row_size() const { return table.numel() / mask.numel(); }

 private:
  static constexpr std::array<int64_t, 1> kOne{1};
};

struct MaskedSelect : Body {
  ByRows rows;
  std::optional<CompactBuilder> job;

  MaskedSelect(const Tensor& self, const Tensor& mask)
      : Body(self), rows(self, mask, at::infer_size_dimvector(self.sizes(), mask.sizes())) {
    read = {{&self}, {&mask}};
    is_sized_late = true;
  }

  Route route() const {
    if (rows.table.numel() == 0) return Route::in_parts_if(true);
    if (rows.mask.dim() > layout::Indexed::kMostKeys) return Reason::kLayout;
    return route_to_count(route_if(is_indexed_dtype(dtype)));
  }

  at::DimVector packed_strides(int64_t step) const {
    at::DimVector packed = c10::contiguous_strides(rows.table.sizes().slice(rows.mask.dim() - 1));
    for (int64_t& stride : packed) stride *= step;
    return packed;
  }

  void prepare() {
    sizes = {job.emplace(rows.mask).count() * rows.row_size()};
    nested_writes = sizes[0] != 0;  // aten resizes an empty result
    job->aim({rows.table}, packed_strides(keeps_given() ? given->stride(0) : 1), /*is_select=*/true);
  }

  void write(const Tensor& dst) const { job->move(dst, packed_strides(dst.stride(0))); }
};

struct MaskedScatter : Body {
  ByRows rows;
  const Tensor& source;

  MaskedScatter(const Tensor& self, const Tensor& mask, const Tensor& source)
      : Body(self), rows(self, mask, self.sizes()), source(source) {
    TORCH_CHECK(source.dtype() == self.dtype() && mask.dim() <= self.dim());
    sizes = self.sizes();
    read = {{&self, true}, {&mask}, {&source}};
  }

  Route route() const {
    const Route route = route_if(is_classic(dtype));
    return route.is_atens() ? route : CompactBuilder::uncounted_obstacle(rows.table, rows.mask.dim());
  }

  void write(const Tensor&) const { CompactBuilder(rows.mask).put_uncounted(rows.table, source.contiguous()); }
};

using namespace at::_ops;
GEMSCOPY_OPS(Functional<Nonzero, nonzero>, NonzeroOut, Functional<MaskedSelect, masked_select>,
             IntoOut<MaskedSelect, masked_select_out>, InPlace<MaskedScatter, masked_scatter_>);

}  // namespace
}  // namespace gemscopy::ops
