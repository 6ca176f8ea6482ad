// x[i], x[i] = v and the gradient of x[i], with tensors of integers, under the override alone.
#include <ATen/Context.h>
#include <ATen/ExpandUtils.h>
#include <ATen/TensorUtils.h>
#include <ATen/ops/_index_put_impl_ops.h>
#include <ATen/ops/aminmax.h>
#include <ATen/ops/index_ops.h>
#include <c10/util/strides.h>

#include "engine/jobs/ordered_sum.h"
#include "engine/jobs/source.h"
#include "layout/overlap.h"
#include "ops/common/along_dim.h"
#include "ops/common/elementwise.h"
#include "ops/common/forms.h"

namespace gemscopy::ops {
namespace {

using Indices = c10::List<std::optional<Tensor>>;

bool takes(at::ScalarType dtype) { return is_number(dtype) && !c10::isBarebonesUnsignedType(dtype); }

// The indices broadcast to one shape. It takes the place of the dimensions that they index or, if those are not
// adjacent, comes first.
struct Subscript : Body {
  IndexedBuilder job;
  at::DimVector shape;
  int64_t place = 0;
  Obstacle obstacle;

  Subscript(const Tensor& self, const Indices& indices) : Body(self) {
    TORCH_CHECK(std::ssize(indices) <= self.dim());
    job.wraps = true;
    read.push_back({&self});
    for (size_t dim = 0; dim < indices.size(); ++dim) {
      if (std::optional<Tensor> index = indices.get(dim); index && index->defined()) {
        job.keys.push_back({*std::move(index), {}, static_cast<int64_t>(dim)});
      }
    }
    TORCH_CHECK(!job.keys.empty());
    for (const IndexedBuilder::Key& key : job.keys) {
      if ((obstacle = index_obstacle(key.index))) return;
      if (key.index.device() == self.device()) read.push_back({&key.index});
      shape = at::infer_size_dimvector(shape, key.index.sizes());
    }
    if (job.keys.size() > layout::Indexed::kMostKeys) obstacle = Reason::kLayout;
    if (job.keys.back().dim - job.keys[0].dim < std::ssize(job.keys)) place = job.keys[0].dim;
    for (int64_t dim = 0; dim < self.dim(); ++dim) {
      if (std::ranges::count(job.keys, dim, &IndexedBuilder::Key::dim) != 0) {
        TORCH_CHECK(self.size(dim) != 0 || c10::multiply_integers(shape) == 0);
      } else {
        job.sizes.push_back(self.size(dim));
        job.table_strides.push_back(self.stride(dim));
      }
    }
    job.sizes.insert(job.sizes.begin() + place, shape.begin(), shape.end());
    job.table_strides.insert(job.table_strides.begin() + place, shape.size(), 0);
    TORCH_CHECK(std::ssize(job.sizes) <= kMostDimsInAten);
  }

  Obstacle index_obstacle(const Tensor& index) const {
    if (const Obstacle found = kind_obstacle(index)) return found;
    if (is_one_of<at::kBool, at::kByte>(index.scalar_type())) return Reason::kMaskIndex;
    if (!is_index_dtype(index) || !(index.is_cpu() || index.device() == like.device())) return Reason::kInvalid;
    return element_obstacle(index, index);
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

  Route route() const { return obstacle ? obstacle : route_if(takes(dtype)); }

  // The index as aten's kernel gets it: expanded, widened to int64, and reshaped to the result's rank.
  Geometry seen_by_aten(const Tensor& index) const {
    Geometry seen(index);
    if (seen.sizes != shape) seen = {shape, at::inferExpandGeometry_dimvector(seen.sizes, seen.strides, shape).strides};
    if (index.scalar_type() == at::kInt && !seen.is_dense())
      seen = {shape, at::infer_dense_strides(shape, seen.strides)};
    at::DimVector padded(sizes.size(), 1);
    std::ranges::copy(shape, padded.begin() + place);
    return {padded, *at::detail::computeStride(seen.sizes, seen.strides, padded)};
  }

  void prepare() {
    Subscript::prepare();
    c10::SmallVector<Geometry, 3> operands{{job.sizes, job.table_strides}};
    for (const IndexedBuilder::Key& key : job.keys) operands.push_back(seen_by_aten(key.index));
    const auto indices = std::span(operands).subspan(1);
    // On a GPU, aten makes indices contiguous unless they all have the same strides.
    if (std::ranges::count(indices, indices[0].strides, &Geometry::strides) != std::ssize(indices)) {
      for (Geometry& index : indices) {
        if (!index.is_contiguous()) index.strides = c10::contiguous_strides(index.sizes);
      }
    }
    strides = elementwise_strides(sizes, operands);
  }

  void write(const Tensor& dst) const { job.look_up(dst, like); }
};

struct IndexPut : Subscript {
  const Tensor& values;
  bool accumulates;

  IndexPut(const Tensor& self, const Indices& indices, const Tensor& values, bool accumulate, bool /*unsafe*/)
      : Subscript(self, indices), values(values), accumulates(accumulate) {
    sizes = self.sizes();
    read[0].may_be_result = true;
    if (values.device() == self.device()) read.push_back({&values});
  }

  // aten hands `x[mask] = 0` to masked_fill_.
  bool is_masked_fill() const {
    return !accumulates && obstacle == Reason::kMaskIndex && job.keys.size() == 1 &&
           job.keys[0].index.device() == like.device() && values.is_cpu() && values.numel() == 1;
  }

  Route route() const {
    if (obstacle) return is_masked_fill() ? Route::in_parts_if(true) : obstacle;
    const bool is_reachable = values.device() == like.device() || values.dim() == 0;
    if (!is_reachable || values.dtype() != like.dtype() || !at::is_expandable_to(values.sizes(), job.sizes)) {
      return Reason::kInvalid;
    }
    if (!accumulates && values.numel() > 1 && at::globalContext().deterministicAlgorithms())
      return Reason::kDeterministic;
    if (c10::multiply_integers(job.sizes) == 0) return Route::in_parts_if(true);
    if (!accumulates) return route_if(takes(dtype));
    const Route route = route_if(summed_element(dtype).has_value());
    return route.obstacle || route.is_in_parts ? route : sum_obstacle();
  }

  Obstacle sum_obstacle() const {
    for (const auto& [index, _, dim] : job.keys) {
      if (index.device() == like.device()) continue;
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

  void write(const Tensor& dst) const {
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
