// index_select, embedding and gather, under the override alone.
#include <ATen/native/CanUse32BitIndexMath.h>
#include <ATen/ops/embedding_ops.h>
#include <ATen/ops/gather_ops.h>
#include <ATen/ops/index_select_ops.h>
#include <c10/core/InferenceMode.h>

#include "ops/common/along_dim.h"
#include "ops/common/forms.h"

namespace gemscopy::ops {
namespace {

constexpr int64_t kFewIndices = 16;  // for more, aten's index_select calls gather

struct Lookup : Body {
  IndexedBuilder job;

  Lookup(const Tensor& table, IndexedBuilder&& made) : Body(table), job(std::move(made)) {
    read = {{&table}, {&job.keys[0].index}};
  }

  Route route() const { return route_if(is_number(dtype)); }
  void write(const Tensor& dst) const { job.look_up(dst, like); }
};

// aten's kernel for few indices counts in 32 bits where the tensors allow it, and then drops an index's upper half.
struct SelectSlices : Lookup {
  using Lookup::Lookup;

  void write(const Tensor& dst) {
    const Tensor& index = job.keys[0].index;
    const auto fits = [](const Tensor& tensor) { return at::native::canUse32BitIndexMath(tensor); };
    job.reads_low_words = index.numel() <= kFewIndices && fits(dst) && fits(like) && fits(index);
    Lookup::write(dst);
  }
};

struct IndexSelect : SelectSlices {
  IndexSelect(const Tensor& self, int64_t dim, const Tensor& index)
      : SelectSlices(self, slices_along(self, dim, index)) {
    TORCH_CHECK(self.dim() != 0 || index.numel() == 1);
    if (self.dim() != 0) sizes = job.sizes;
    nested_writes = 1 + (index.numel() > kFewIndices);
  }
};

struct Gather : Lookup {
  Gather(const Tensor& self, int64_t dim, const Tensor& index, bool /*sparse_grad*/)
      : Lookup(self, elements_along(self, dim, index)) {
    sizes = index.sizes();
  }
};

// aten's kernel calls index_select between two views. Standing in for it saves those, and a copy of strided indices.
struct Embedding : SelectSlices {
  Embedding(const Tensor& weight, const Tensor& indices, const c10::SymInt& /*padding_idx*/, bool, bool)
      : SelectSlices(weight, {at::DimVector(indices.sizes()),
                              at::DimVector(indices.dim()),
                              {{indices, at::DimVector(indices.strides()), 0}}}) {
    TORCH_CHECK(weight.dim() == 2 && is_index_dtype(indices) && weight.size(0) != 0);
    job.sizes.push_back(weight.size(1));
    job.table_strides.push_back(weight.stride(1));
    job.keys[0].strides.push_back(0);
    sizes = job.sizes;
  }

  // Where autograd would see those views, the result must be one.
  Route route() const {
    return is_tracking_nested_ops() && !c10::InferenceMode::is_enabled() ? Route::in_parts_if(true) : Lookup::route();
  }
};

using namespace at::_ops;
GEMSCOPY_OPS(Functional<IndexSelect, index_select>, IntoOut<IndexSelect, index_select_out>, Functional<Gather, gather>,
             IntoOut<Gather, gather_out>, Functional<Embedding, embedding>);

}  // namespace
}  // namespace gemscopy::ops
