// repeat_interleave with a tensor of counts, under the override alone.
#include <ATen/ops/repeat_interleave_ops.h>

#include "engine/jobs/run_length.h"
#include "ops/common/along_dim.h"
#include "ops/common/forms.h"

namespace gemscopy::ops {
namespace {

// aten then calls index_select with these.
struct RepeatIndices : Body {
  using Aten = at::_ops::repeat_interleave_Tensor;
  std::optional<int64_t> total;

  RepeatIndices(const Tensor& repeats, const std::optional<c10::SymInt>& output_size) : Body(repeats) {
    if (output_size) total = output_size->expect_int();
    TORCH_CHECK(repeats.dim() == 1 && is_index_dtype(repeats) && total.value_or(0) >= 0);
    sizes = repeats.sizes();
    read = {{&repeats}};
  }

  Route route() const {
    const Route route = route_if(true);
    if (!total) return route_to_count(route);
    return route.is_atens() || repeating_pays(like, *total) ? route : Reason::kNotFaster;
  }

  Tensor run() const { return repeat(nullptr, like, total); }
};

// For rows so short that their indices would be most of the bytes.
struct RepeatWords : RepeatIndices {
  using Aten = at::_ops::repeat_interleave_self_Tensor;
  const Tensor& rows;

  static bool replaces_parts(const Tensor& self, const Tensor& repeats, std::optional<int64_t> dim,
                             const std::optional<c10::SymInt>& output_size) {
    if (!is_out_of_sight(self) || !is_out_of_sight(repeats) || self.device() != repeats.device()) return false;
    if (self.dim() == 0 || self.numel() == 0 || repeats.sizes() != self.sizes().slice(0, 1)) return false;
    if (dim ? *dim != 0 && *dim != -self.dim() : self.dim() != 1) return false;
    if (output_size && (output_size->is_symbolic() || !repeating_pays(repeats, output_size->expect_int())))
      return false;
    return is_classic(self.scalar_type()) && !element_obstacle(self, self) && has_word_rows(self);
  }

  RepeatWords(const Tensor& self, const Tensor& repeats, std::optional<int64_t>,
              const std::optional<c10::SymInt>& output_size)
      : RepeatIndices(repeats, output_size), rows(self) {}

  Tensor run() const { return repeat(&rows, like, total); }
};

GEMSCOPY_OPS(RepeatIndices, RepeatWords);

}  // namespace
}  // namespace gemscopy::ops
