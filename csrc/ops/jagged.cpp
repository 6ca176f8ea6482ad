// Between a jagged nested tensor's values and its padded form, under the override alone.
#include "engine/jobs/jagged.h"

#include <ATen/ops/_jagged_to_padded_dense_forward_ops.h>
#include <ATen/ops/_padded_dense_to_jagged_forward_ops.h>

#include "ops/common/along_dim.h"
#include "ops/common/forms.h"

namespace gemscopy::ops {
namespace {

// Nested tensors have one level of offsets. Calls with more go to aten.
struct Ragged : Body {
  const TensorList offsets;
  plan::ElementBytes padding{};
  bool extends_last = false;

  Ragged(const Tensor& src, TensorList offsets) : Body(src), offsets(offsets) {
    TORCH_CHECK(!offsets.empty() && offsets[0].dim() == 1 && is_index_dtype(offsets[0]));
    TORCH_CHECK(src.numel() != 0 && offsets[0].numel() > 1 && fits_atens_ints(src.sizes()));
    read = {{&src}, {&offsets[0]}};
  }

  bool fits() const {
    const bool has_near_columns =
        like.dim() == 1 || like.size(-1) * like.stride(-1) * like.itemsize() < layout::kLaunchLimit;
    return has_near_columns && c10::multiply_integers(sizes) < layout::kLaunchLimit - (1 << 20);
  }

  Route route_if(bool takes_dtype) const {
    const Route route = Body::route_if(takes_dtype);
    return route.obstacle || (offsets.size() == 1 && fits()) ? route : Reason::kLayout;
  }

  void write(const Tensor& dst) const {
    if (dst.numel() != 0) run_jagged(dst, like, offsets[0], padding, extends_last);
  }
};

struct ToPadded : Ragged {
  double value;

  ToPadded(const Tensor& values, TensorList offsets, SymIntArrayRef max_lengths, double padding_value)
      : Ragged(values, offsets), value(padding_value) {
    TORCH_CHECK(max_lengths.size() == offsets.size() && (values.dim() == 1 || values.dim() == 2));
    sizes = {offsets[0].numel() - 1, max_lengths[0].expect_int()};
    if (values.dim() == 2) sizes.push_back(values.size(1));
    TORCH_CHECK(fits_atens_ints(sizes));
  }

  // aten casts the padding without a check, and narrow floats through float32.
  Route route() {
    const bool takes_dtype = is_classic(dtype) && !like.is_complex();
    if (takes_dtype) {
      TORCH_CHECK(like.is_floating_point() || (value == std::trunc(value) && std::abs(value) < 0x1p53));
      TORCH_CHECK(value >= 0 || dtype != at::kByte);
      padding =
          *element_of(like.is_floating_point() && like.itemsize() == 2 ? static_cast<float>(value) : value, dtype);
    }
    return route_if(takes_dtype);
  }
};

struct ToJagged : Ragged {
  ToJagged(const Tensor& dense, TensorList offsets, const std::optional<c10::SymInt>& total) : Ragged(dense, offsets) {
    TORCH_CHECK(dense.dim() == std::ssize(offsets) + 2 && dense.size(0) == offsets[0].numel() - 1);
    is_sized_late = !total;
    sizes = {total ? total->expect_int() : 1, dense.size(-1)};
    TORCH_CHECK(fits_atens_ints(sizes));
    // aten's kernel for aligned float16 rows does not look at the last offset.
    extends_last = total && dtype == at::kHalf && dense.stride(-1) == 1 &&
                   (dense.size(-1) | dense.stride(-2)) % 8 == 0 &&
                   Operand(dense).to_describe().address % layout::kVectorBytes == 0;
  }

  Route route() const {
    using enum at::ScalarType;
    // That kernel needs the offsets to fit in shared memory, of which GPUs have different amounts.
    if (extends_last && offsets[0].nbytes() >= 64 << 10) return Reason::kLayout;
    const Route route = route_if(is_one_of<Half, BFloat16, Float, Double, Long>(dtype));
    return is_sized_late ? route_to_count(route) : route;
  }

  void prepare() {
    const ByAten by_aten;  // or a dry run would not find the maximum
    if (is_sized_late) sizes[0] = offsets[0].max().item<int64_t>();
    if (sizes[0] < 0 || sizes[0] >= layout::kLaunchLimit || !fits()) throw Declined{Reason::kLayout};
  }
};

using namespace at::_ops;
GEMSCOPY_OPS(Functional<ToPadded, _jagged_to_padded_dense_forward>,
             Functional<ToJagged, _padded_dense_to_jagged_forward>);

}  // namespace
}  // namespace gemscopy::ops
