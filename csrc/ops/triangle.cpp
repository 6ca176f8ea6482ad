// tril and triu, under the override alone.
#include "engine/jobs/triangle.h"

#include <ATen/ops/tril_ops.h>
#include <ATen/ops/triu_ops.h>

#include "layout/overlap.h"
#include "ops/common/forms.h"

namespace gemscopy::ops {
namespace {

template <bool kIsUpper>
struct KeepTriangle : Body {
  TriangleBuilder job;

  KeepTriangle(const Tensor& self, const c10::SymInt& diagonal)
      : Body(self), job{self, diagonal.expect_int(), kIsUpper} {
    TORCH_CHECK(self.dim() >= 2);
    sizes = self.sizes();
    read = {{&self, true}};
  }

  Route route() const {
    const bool is_in_place = given != nullptr && is_same_data(*given, like);
    return route_by_result(route_if(is_classic(dtype) || dtype == at::kComplexHalf), [&](const Operand& result) {
      return layout::may_overlap_itself(result.to_describe()) ? Reason::kOverlap : job.obstacle(result, is_in_place);
    });
  }

  void write(const Tensor& dst) const { job.write(dst); }
};

using Lower = KeepTriangle<false>;
using Upper = KeepTriangle<true>;

using namespace at::_ops;
GEMSCOPY_OPS(Functional<Lower, tril>, InPlace<Lower, tril_>, IntoOut<Lower, tril_out>, Functional<Upper, triu>,
             InPlace<Upper, triu_>, IntoOut<Upper, triu_out>);

}  // namespace
}  // namespace gemscopy::ops
