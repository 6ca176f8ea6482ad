// The indices for repeat_interleave with a tensor of counts, under the override alone. aten then calls index_select.
#include <ATen/ops/repeat_interleave_ops.h>

#include "engine/jobs/run_length.h"
#include "ops/common/along_dim.h"
#include "ops/common/forms.h"

namespace gemscopy::ops {
namespace {

struct RepeatInterleave : Body {
  using Aten = at::_ops::repeat_interleave_Tensor;
  std::optional<int64_t> total;

  RepeatInterleave(const Tensor& repeats, const std::optional<c10::SymInt>& output_size) : Body(repeats) {
    if (output_size) total = output_size->expect_int();
    TORCH_CHECK(repeats.dim() == 1 && is_index_dtype(repeats) && total.value_or(0) >= 0);
    sizes = repeats.sizes();
    read = {{&repeats}};
  }

  Route route() const {
    const Route route = route_if(true);
    if (!total) return route_to_count(route);
    return route.obstacle || route.is_in_parts || repeating_pays(like, *total) ? route : Reason::kNotFaster;
  }

  Tensor run() const { return repeat_indices(like, total); }
};

GEMSCOPY_OPS(RepeatInterleave);

}  // namespace
}  // namespace gemscopy::ops
