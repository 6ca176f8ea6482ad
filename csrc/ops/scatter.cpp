// index_copy, index_fill_, index_add, scatter_add, and scatter without `reduce`, under the override alone.
#include <ATen/Context.h>
#include <ATen/ops/index_add_ops.h>
#include <ATen/ops/index_copy_ops.h>
#include <ATen/ops/index_fill_ops.h>
#include <ATen/ops/scatter_add_ops.h>
#include <ATen/ops/scatter_ops.h>

#include "engine/jobs/atomic_sum.h"
#include "ops/common/along_dim.h"
#include "ops/common/forms.h"

namespace gemscopy::ops {
namespace {

// The result is `self`, with some of its elements replaced or added to.
struct Update : Body {
  IndexedBuilder job;

  Update(const Tensor& self, IndexedBuilder&& made) : Body(self), job(std::move(made)) {
    sizes = self.sizes();
    read = {{&self, true}, {&job.keys[0].index}};
  }

  Route route_if(bool takes_dtype) const {
    return job.keys[0].index.numel() == 0 ? Route::in_parts_if(true) : Body::route_if(takes_dtype);
  }

  void set_table_strides(at::IntArrayRef of_result) {
    for (int64_t d = 0; d < std::ssize(of_result); ++d) job.table_strides[d] = d == job.keys[0].dim ? 0 : of_result[d];
  }

  // Aims the job at `dst`. Returns its first write: a copy of `self`, as in aten.
  auto aim_at(const Tensor& dst) {
    set_table_strides(dst.strides());
    return [&dst, &self = like] {
      if (!dst.is_same(self)) dst.copy_(self);
    };
  }
};

struct FromTensor : Update {
  const Tensor& src;

  FromTensor(const Tensor& self, IndexedBuilder&& made, const Tensor& src) : Update(self, std::move(made)), src(src) {
    TORCH_CHECK(src.dtype() == self.dtype() && std::max<int64_t>(src.dim(), 1) == std::ssize(job.sizes));
    read.push_back({&src});
  }

  // In that mode aten sorts the indices, so that a known one of several duplicates wins.
  Route route_if(bool takes_dtype) const {
    return at::globalContext().deterministicAlgorithms() ? Reason::kDeterministic : Update::route_if(takes_dtype);
  }

  void write(const Tensor& dst) { job.write(dst, src, src.strides(), aim_at(dst)); }
};

struct FromNumber : Update {
  const at::Scalar& value;
  plan::ElementBytes element{};

  FromNumber(const Tensor& self, IndexedBuilder&& made, const at::Scalar& value)
      : Update(self, std::move(made)), value(value) {}

  Route route_if(bool takes_dtype) {
    if (takes_dtype) element = *element_of(value, dtype);
    return Update::route_if(takes_dtype);
  }

  void write(const Tensor& dst) { job.fill(dst, element, aim_at(dst)); }
};

struct IndexCopy : FromTensor {
  IndexCopy(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source)
      : FromTensor(self, slices_along(self, dim, index), source) {
    TORCH_CHECK(index.scalar_type() == at::kLong);
    TORCH_CHECK(source.dim() == 0 ? index.numel() == 1 : source.sizes() == at::IntArrayRef(job.sizes));
  }

  Route route() const { return route_if(is_classic(dtype) || dtype == at::kComplexHalf); }
};

struct IndexFill : FromNumber {
  IndexFill(const Tensor& self, int64_t dim, const Tensor& index, const at::Scalar& value)
      : FromNumber(self, slices_along(self, dim, index), value) {
    TORCH_CHECK(index.scalar_type() == at::kLong && (self.is_complex() || !value.isComplex()));
    job.wraps = true;
  }

  Route route() { return route_if(is_classic(dtype) || dtype == at::kComplexHalf); }
};

struct Scatter : FromTensor {
  Scatter(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src)
      : FromTensor(self, elements_along(self, dim, index), src) {
    for (size_t d = 0; d < job.sizes.size(); ++d) TORCH_CHECK(job.sizes[d] <= (src.dim() == 0 ? 1 : src.size(d)));
  }

  Route route() const { return route_if(is_number(dtype)); }
};

struct ScatterNumber : FromNumber {
  ScatterNumber(const Tensor& self, int64_t dim, const Tensor& index, const at::Scalar& value)
      : FromNumber(self, elements_along(self, dim, index), value) {}

  Route route() { return route_if(is_classic(dtype)); }
};

// Adds where `Write` writes.
template <class Write>
struct Adding : Write {
  using Write::Write;
  std::optional<plan::ElementBytes> alpha;

  // In that mode aten calls index_put_, which adds in a fixed order.
  Route route() {
    if (at::globalContext().deterministicAlgorithms()) return Route::in_parts_if(true);
    return this->route_by_result(Update::route_if(summed_element(this->dtype).has_value()), [&](const Operand& table) {
      this->set_table_strides(table.strides);
      return atomic_sum_obstacle(this->job, table, this->src, std::is_same_v<Write, Scatter>);
    });
  }

  void write(const Tensor& dst) { run_atomic_sum(this->job, dst, this->src, alpha, this->aim_at(dst)); }
};

struct IndexAdd : Adding<FromTensor> {
  IndexAdd(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source, const at::Scalar& factor)
      : Adding(self, slices_along(self, dim, index), source) {
    TORCH_CHECK(source.dim() == self.dim());
    TORCH_CHECK(source.dim() == 0 ? index.numel() == 1 : source.sizes() == at::IntArrayRef(job.sizes));
    if (factor.isBoolean() || !factor.equal(1)) alpha = element_of(factor, dtype);
  }
};

using namespace at::_ops;
GEMSCOPY_OPS(Functional<IndexCopy, index_copy>, InPlace<IndexCopy, index_copy_>, IntoOut<IndexCopy, index_copy_out>,
             InPlace<IndexFill, index_fill__int_Scalar>, Functional<Scatter, scatter_src>,
             InPlace<Scatter, scatter__src>, IntoOut<Scatter, scatter_src_out>,
             Functional<ScatterNumber, scatter_value>, InPlace<ScatterNumber, scatter__value>,
             IntoOut<ScatterNumber, scatter_value_out>, Functional<IndexAdd, index_add>, InPlace<IndexAdd, index_add_>,
             IntoOut<IndexAdd, index_add_out>, Functional<Adding<Scatter>, scatter_add>,
             InPlace<Adding<Scatter>, scatter_add_>, IntoOut<Adding<Scatter>, scatter_add_out>);

}  // namespace
}  // namespace gemscopy::ops
