// take and put_, which index a tensor as if it were flat, under the override alone.
#include <ATen/Context.h>
#include <ATen/TensorUtils.h>
#include <ATen/ops/put_ops.h>
#include <ATen/ops/take_ops.h>

#include "ops/common/along_dim.h"
#include "ops/common/forms.h"

namespace gemscopy::ops {
namespace {

using Strides = std::optional<std::vector<int64_t>>;

// The strides of a view with these sizes, if there is one.
Strides strides_as(const Tensor& tensor, at::IntArrayRef sizes) {
  return at::detail::computeStride(tensor.sizes(), tensor.strides(), sizes);
}

struct FlatIndexing : Body {
  const Tensor& index;
  const int64_t length = like.numel();
  const Strides step = strides_as(like, length);
  IndexedBuilder job;

  FlatIndexing(const Tensor& self, const Tensor& index) : Body(self), index(index) {
    TORCH_CHECK(index.scalar_type() == at::kLong && (length != 0 || index.numel() == 0));
    job = {at::DimVector(index.sizes()),
           at::DimVector(index.dim()),
           {{index, at::DimVector(index.strides()), 0}},
           /*wraps=*/true};
  }

  Route route() const {
    if (index.numel() == 0) return Route::in_parts_if(true);
    const Route route = route_if(is_classic(dtype));
    return route.obstacle || step ? route : Reason::kLayout;
  }

  Tensor flat() const { return Operand(like, length, *step, like.storage_offset()).as_tensor(); }
};

struct Take : FlatIndexing {
  Take(const Tensor& self, const Tensor& index) : FlatIndexing(self, index) {
    sizes = index.sizes();
    read = {{&self}, {&index}};
  }

  void write(const Tensor& dst) const { job.look_up(dst, flat()); }
};

// An `out` that is resized follows the index's strides.
struct TakeOut : Take {
  TakeOut(const Tensor& self, const Tensor& index) : Take(self, index) {
    if (index.numel() != 0) strides = elementwise_strides(sizes, std::array{Geometry(index)});
  }
};

struct Put : FlatIndexing {
  const Tensor& source;
  bool accumulates;
  Strides source_strides;

  Put(const Tensor& self, const Tensor& index, const Tensor& source, bool accumulate)
      : FlatIndexing(self, index), source(source), accumulates(accumulate) {
    TORCH_CHECK(source.dtype() == self.dtype() && source.numel() == index.numel());
    source_strides = strides_as(source, index.sizes());
    sizes = self.sizes();
    read = {{&self, true}, {&index}, {&source}};
  }

  // In that mode aten raises. For a sum, see Note [Plain atomics].
  Route route() const {
    if (at::globalContext().deterministicAlgorithms()) return Reason::kDeterministic;
    const Route route = FlatIndexing::route();
    if (route.is_atens()) return route;
    return accumulates ? Reason::kNotFaster : source_strides ? Obstacle() : Reason::kLayout;
  }

  void write(const Tensor&) const { job.write(flat(), source, *source_strides); }
};

using namespace at::_ops;
GEMSCOPY_OPS(Functional<Take, take>, IntoOut<TakeOut, take_out>, InPlace<Put, put_>);

}  // namespace
}  // namespace gemscopy::ops
