// Nearest upsampling and its exact form, under the override alone.
#include <ATen/ops/_upsample_nearest_exact1d_ops.h>
#include <ATen/ops/_upsample_nearest_exact2d_ops.h>
#include <ATen/ops/_upsample_nearest_exact3d_ops.h>
#include <ATen/ops/upsample_nearest1d_ops.h>
#include <ATen/ops/upsample_nearest2d_ops.h>
#include <ATen/ops/upsample_nearest3d_ops.h>

#include "ops/common/forms.h"

namespace gemscopy::ops {
namespace {

// A scale need not agree with the sizes, but past this a coordinate would not fit an int.
constexpr double kFurthestCoordinate = 1 << 30;

struct Nearest {
  RemapBuilder job;
  at::IntArrayRef wanted;
  c10::SmallVector<std::optional<double>, 3> factors;
  bool is_exact;

  Route route() {
    using enum at::ScalarType;
    const Tensor& self = job.src;
    const size_t rank = factors.size();
    if (wanted.size() != rank || job.sizes.size() != rank + 2 || self.numel() == 0) return Reason::kInvalid;
    std::ranges::copy(wanted, job.sizes.begin() + 2);
    if (!fits_atens_ints(self.sizes()) || !fits_atens_ints(job.sizes)) return Reason::kInvalid;
    // In two dimensions alone, aten ignores the scale of a size that stays, and calls copy_ if both do.
    if (rank == 2 && self.sizes() == at::IntArrayRef(job.sizes)) return Route::in_parts_if(true);
    for (size_t i = 0; i < rank; ++i) {
      const int64_t size = self.size(i + 2);
      const float scale = factors[i] > 0.0 ? static_cast<float>(1 / *factors[i]) : static_cast<float>(size) / wanted[i];
      if (!std::isnormal(scale) || scale * wanted[i] > kFurthestCoordinate) return Reason::kInvalid;
      if (rank != 2 || size != wanted[i]) job.rules[i + 2] = {.scale = scale, .is_centred = is_exact};
    }
    if (!is_one_of<Half, BFloat16, Float, Double, Byte>(self.scalar_type())) return Reason::kDtype;
    job.lay_out(self.suggest_memory_format());
    job.allow_temporary(self.suggest_memory_format());
    return remap_obstacle(job);
  }

  Geometry result() const { return {job.sizes, job.strides}; }
  void write(const Tensor& dst) const { job.write(dst); }

  Tensor run() const {
    Tensor result = job.run();
    // aten copies from a contiguous result, unless its kernel for channels-last images runs.
    const bool is_direct = result.is_contiguous() || (result.dim() == 4 && result.size(1) >= 4);
    if (!is_direct && result.is_cuda()) bump_as_nested_op(result);
    return result;
  }
};

template <class Op, bool kIsExact>
struct Upsample : Nearest {
  using Aten = Op;
  Upsample(const Tensor& self, SymIntArrayRef sizes, auto... factors)
      : Nearest{RemapBuilder(self), C10_AS_INTARRAYREF_SLOW(sizes), {factors...}, kIsExact} {}
};

template <class Op, bool kIsExact>
using UpsampleOut = IntoLikeResult<Upsample<Op, kIsExact>, Op>;

using namespace at::_ops;
GEMSCOPY_OPS(Upsample<upsample_nearest1d, false>, UpsampleOut<upsample_nearest1d_out, false>,
             Upsample<_upsample_nearest_exact1d, true>, UpsampleOut<_upsample_nearest_exact1d_out, true>,
             Upsample<upsample_nearest2d, false>, UpsampleOut<upsample_nearest2d_out, false>,
             Upsample<_upsample_nearest_exact2d, true>, UpsampleOut<_upsample_nearest_exact2d_out, true>,
             Upsample<upsample_nearest3d, false>, UpsampleOut<upsample_nearest3d_out, false>,
             Upsample<_upsample_nearest_exact3d, true>, UpsampleOut<_upsample_nearest_exact3d_out, true>);

}  // namespace
}  // namespace gemscopy::ops
