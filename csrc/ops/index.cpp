// x[i], x[i] = v and the gradient of x[i], with tensors of integers and masks, under the override alone.
#include <ATen/Context.h>
#include <ATen/ExpandUtils.h>
#include <ATen/TensorUtils.h>
#include <ATen/ops/_index_put_impl_ops.h>
#include <ATen/ops/aminmax.h>
#include <ATen/ops/index_ops.h>
#include <c10/util/strides.h>

#include "engine/jobs/compact.h"
#include "engine/jobs/ordered_sum.h"
#include "engine/jobs/source.h"
#include "layout/overlap.h"
#include "ops/common/along_dim.h"
#include "ops/common/elementwise.h"
#include "ops/common/forms.h"

namespace gemscopy::ops {
namespace {

using Indices = c10::List<std::optional<Tensor>>;

// The indices broadcast to one shape. It takes the place of the dimensions that they index or, if those are not
// adjacent, comes first. A mask stands for the coordinates of what it selects, so with one the shape is known late.
struct Subscript : Body {
  IndexedBuilder job;
  at::DimVector shape;
  int64_t place = 0;
  Obstacle obstacle;
  c10::SmallVector<Tensor, 2> given_indices;
  std::optional<CompactBuilder> lone_mask;  // which needs no coordinates

  // A mask has a key for each of its dimensions, of which only the first holds it.
  Subscript(const Tensor& self, const Indices& indices) : Body(self) {
    job.wraps = true;
    int64_t dim = 0;
    for (size_t i = 0; i < indices.size() && !obstacle; ++i, ++dim) {
      const std::optional<Tensor> index = indices.get(i);
      if (!index || !index->defined()) continue;
      job.keys.push_back({given_indices.emplace_back(*index), {}, dim});
      if ((obstacle = index_obstacle(*index)) || index->scalar_type() != at::kBool) continue;
      TORCH_CHECK(dim + index->dim() <= self.dim() && self.sizes().slice(dim, index->dim()) == index->sizes());
      for (int64_t d = 1; d < index->dim(); ++d) job.keys.push_back({{}, {}, ++dim});
      is_sized_late = true;
    }
    if (obstacle) return;
    TORCH_CHECK(dim <= self.dim() && !job.keys.empty());
    read.push_back({&self});
    for (const Tensor& index : given_indices) {
      if (index.device() == self.device()) read.push_back({&index});
    }
    if (job.keys.size() > layout::Indexed::kMostKeys) obstacle = Reason::kLayout;
    if (job.keys.back().dim - job.keys[0].dim < std::ssize(job.keys)) place = job.keys[0].dim;
    if (!is_sized_late) lay_out(broadcast_shape());
  }

  // aten warns of a mask of bytes, and finds the coordinates of one on the host there.
  Obstacle index_obstacle(const Tensor& index) const {
    if (const Obstacle found = kind_obstacle(index)) return found;
    if (is_one_of<at::kBool, at::kByte>(index.scalar_type())) {
      if (index.scalar_type() == at::kByte || index.device() != like.device() || index.dim() == 0)
        return Reason::kMaskIndex;
    } else if (!is_index_dtype(index) || !(index.is_cpu() || index.device() == like.device())) {
      return Reason::kInvalid;
    }
    return element_obstacle(index, index);
  }

  at::DimVector broadcast_shape() const {
    at::DimVector found;
    for (const IndexedBuilder::Key& key : job.keys) found = at::infer_size_dimvector(found, key.index.sizes());
    return found;
  }

  void lay_out(at::IntArrayRef of_indices) {
    shape = of_indices;
    for (int64_t dim = 0; dim < like.dim(); ++dim) {
      if (std::ranges::count(job.keys, dim, &IndexedBuilder::Key::dim) != 0) {
        TORCH_CHECK(like.size(dim) != 0 || c10::multiply_integers(shape) == 0);
      } else {
        job.sizes.push_back(like.size(dim));
        job.table_strides.push_back(like.stride(dim));
      }
    }
    job.sizes.insert(job.sizes.begin() + place, shape.begin(), shape.end());
    job.table_strides.insert(job.table_strides.begin() + place, shape.size(), 0);
    TORCH_CHECK(std::ssize(job.sizes) <= kMostDimsInAten);
  }

  Route route_with_masks(bool takes_dtype) const {
    return like.numel() == 0 ? Route::in_parts_if(true) : route_to_count(route_if(takes_dtype));
  }

  // Waits for each mask, as aten does. If the counts do not fit the other indices, aten says so.
  void count_masks(bool may_stay_lone) {
    if (may_stay_lone && given_indices.size() == 1) return lay_out(lone_mask.emplace(given_indices[0]).count());
    for (auto key = job.keys.begin(); key != job.keys.end();) {
      if (key->index.scalar_type() != at::kBool) {
        ++key;
        continue;
      }
      CompactBuilder mask(key->index);
      const int64_t count = mask.count();
      const Tensor list = mask.coordinates();
      for (int64_t d = 0; d < list.size(1); ++d) key++->index = Operand(list, count, 1, d * count).as_tensor();
    }
    try {
      lay_out(broadcast_shape());
    } catch (const c10::Error&) {
      throw Declined{Reason::kInvalid};
    }
  }

  // Uploads what lies on the host, and gives each index the strides of a view of it in the job's shape.
  void prepare() {
    for (IndexedBuilder::Key& key : job.keys) {
      if (key.index.device() != like.device()) key.index = key.index.to(like.device());
      key.strides.resize(job.sizes.size());
      const int64_t first = place + shape.size() - key.index.dim();
      for (int64_t d = 0; d < key.index.dim(); ++d) {
        if (key.index.size(d) != 1) key.strides[first + d] = key.index.stride(d);
      }
    }
  }
};

struct Index : Subscript {
  Index(const Tensor& self, const Indices& indices) : Subscript(self, indices) { sizes = job.sizes; }

  Route route() const {
    if (obstacle) return obstacle;
    return is_sized_late ? route_with_masks(is_indexed_dtype(dtype)) : route_if(is_indexed_dtype(dtype));
  }

  // The index as aten's kernel gets it: expanded, widened to int64, and reshaped to the result's rank.
  Geometry seen_by_aten(Geometry seen, at::ScalarType index_dtype) const {
    if (seen.sizes != shape) seen = {shape, at::inferExpandGeometry_dimvector(seen.sizes, seen.strides, shape).strides};
    if (index_dtype == at::kInt && !seen.is_dense()) seen = {shape, at::infer_dense_strides(shape, seen.strides)};
    at::DimVector padded(sizes.size(), 1);
    std::ranges::copy(shape, padded.begin() + place);
    return {padded, *at::detail::computeStride(seen.sizes, seen.strides, padded)};
  }

  void prepare() {
    if (is_sized_late) count_masks(/*may_stay_lone=*/true);
    sizes = job.sizes;
    c10::SmallVector<Geometry, 3> operands{{job.sizes, job.table_strides}};
    if (lone_mask) {
      operands.push_back(seen_by_aten({shape, 1}, at::kLong));
      strides = elementwise_strides(sizes, operands);
      const at::DimVector dense = strides.empty() ? c10::contiguous_strides(sizes) : strides;
      return lone_mask->aim({like, place}, keeps_given() ? given->strides() : at::IntArrayRef(dense),
                            /*is_select=*/true);
    }
    Subscript::prepare();
    for (const IndexedBuilder::Key& key : job.keys)
      operands.push_back(seen_by_aten(Geometry(key.index), key.index.scalar_type()));
    const auto indices = std::span(operands).subspan(1);
    // On a GPU, aten makes indices contiguous unless they all have the same strides.
    if (std::ranges::count(indices, indices[0].strides, &Geometry::strides) != std::ssize(indices)) {
      for (Geometry& index : indices) {
        if (!index.is_contiguous()) index.strides = c10::contiguous_strides(index.sizes);
      }
    }
    strides = elementwise_strides(sizes, operands);
  }

  void write(const Tensor& dst) const {
    if (lone_mask) return lone_mask->move(dst, dst.strides());
    if (dst.numel() != 0) job.look_up(dst, like);
  }
};

struct IndexPut : Subscript {
  const Tensor& values;
  bool accumulates;

  IndexPut(const Tensor& self, const Indices& indices, const Tensor& values, bool accumulate, bool /*unsafe*/)
      : Subscript(self, indices), values(values), accumulates(accumulate) {
    sizes = self.sizes();
    if (obstacle) return;
    read[0].may_be_result = true;
    if (values.device() == self.device()) read.push_back({&values});
  }

  // aten hands `x[mask] = 0` to masked_fill_.
  bool is_masked_fill() const {
    const Tensor& index = given_indices[0];
    return !accumulates && given_indices.size() == 1 && is_one_of<at::kBool, at::kByte>(index.scalar_type()) &&
           index.device() == like.device() && values.is_cpu() && values.numel() == 1;
  }

  Route route() const {
    if (obstacle != Reason::kTensorKind && is_masked_fill()) return Route::in_parts_if(true);
    if (obstacle) return obstacle;
    const bool is_reachable = values.device() == like.device() || values.dim() == 0;
    if (!is_reachable || values.dtype() != like.dtype() || !(is_sized_late || fits_values())) return Reason::kInvalid;
    if (!accumulates && values.numel() > 1 && at::globalContext().deterministicAlgorithms())
      return Reason::kDeterministic;
    if (!is_sized_late && c10::multiply_integers(job.sizes) == 0) return Route::in_parts_if(true);
    const bool takes_dtype = accumulates ? summed_element(dtype).has_value() : is_indexed_dtype(dtype);
    const Route route = is_sized_late ? route_with_masks(takes_dtype) : route_if(takes_dtype);
    return route.is_atens() || !accumulates ? route : sum_obstacle();
  }

  bool fits_values() const { return at::is_expandable_to(values.sizes(), job.sizes); }

  void prepare() {
    if (is_sized_late) count_masks(/*may_stay_lone=*/!accumulates);
    if (is_sized_late && !fits_values()) throw Declined{Reason::kInvalid};
    if (!lone_mask) Subscript::prepare();
  }

  Obstacle sum_obstacle() const {
    for (const auto& [index, _, dim] : job.keys) {
      if (!index.defined() || index.device() == like.device()) continue;
      const auto [least, greatest] = at::aminmax(index);  // on the host, a bad one is aten's error and no assert
      TORCH_CHECK(least.item<int64_t>() >= -like.size(dim) && greatest.item<int64_t>() < like.size(dim));
    }
    if (layout::may_overlap_itself(Operand(like).to_describe())) return Reason::kOverlap;
    return sum_order_obstacle(like.device());
  }

  // aten has three kernels, and chooses by how many elements follow the indexed dimensions.
  layout::Order order() const {
    const int64_t slice = c10::multiply_integers(job.sizes.begin() + place + shape.size(), job.sizes.end());
    return slice == 1 ? layout::Order::kByLanes : slice <= 32 ? layout::Order::kTermsFirst : layout::Order::kOneByOne;
  }

  void write(const Tensor& dst) {
    if (lone_mask) {
      const Tensor src = values.to(dst.device());
      const auto packed = at::inferExpandGeometry_dimvector(src.sizes(), src.strides(), job.sizes).strides;
      lone_mask->aim({dst, place}, packed, /*is_select=*/false);
      return lone_mask->move(src, packed);
    }
    if (c10::multiply_integers(job.sizes) == 0) return;
    if (accumulates) {
      const OrderedSumBuilder sum{.indexed = job, .first_dim = place, .dims = std::ssize(shape), .order = order()};
      return sum.run(dst, values.device() == dst.device() ? values : values.to(dst.device()));
    }
    const Source source = source_on(dst.device(), values);
    if (const auto* element = std::get_if<plan::ElementBytes>(&source)) return job.fill(dst, *element);
    const Tensor& src = std::get<Tensor>(source);
    job.write(dst, src, at::inferExpandGeometry_dimvector(src.sizes(), src.strides(), job.sizes).strides);
  }
};

using namespace at::_ops;
GEMSCOPY_OPS(Functional<Index, index_Tensor>, IntoOut<Index, index_Tensor_out>, InPlace<IndexPut, _index_put_impl_>);

}  // namespace
}  // namespace gemscopy::ops
