#include "ops/common/checks.h"

#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <c10/core/InferenceMode.h>

namespace gemscopy::ops {

void check_broadcast(const Tensor& dst, const Tensor& src) {
  TORCH_CHECK(at::is_expandable_to(src.sym_sizes(), dst.sym_sizes()), "gemscopy: src of size ", src.sym_sizes(),
              " does not broadcast to the destination's size ", dst.sym_sizes());
}

void check_copy(const Tensor& dst, const Tensor& src) {
  const bool is_alias = dst.is_alias_of(src);
  if (is_alias && is_same_data(dst, src)) return;
  if (dst.numel() != 0 && !dst.is_non_overlapping_and_dense()) at::assert_no_internal_overlap(dst);
  if (is_alias) at::assert_no_partial_overlap(dst, src);
  if (dst.sizes() != src.sizes()) check_broadcast(dst, src);
}

bool is_read_only(const Tensor& tensor) { return tensor.is_inference() && !c10::InferenceMode::is_enabled(); }

void check_writable(TensorList written) {
  for (const Tensor& tensor : written) {
    TORCH_CHECK(!is_read_only(tensor),
                "Inplace update to inference tensor outside InferenceMode is not allowed. "
                "You can make a clone to get a normal tensor before doing inplace update.");
  }
}

}  // namespace gemscopy::ops
