// masked_fill and where, under the override alone.
#include "engine/jobs/masked.h"

#include <ATen/ExpandUtils.h>
#include <ATen/ops/masked_fill_ops.h>
#include <ATen/ops/result_type.h>
#include <ATen/ops/where_ops.h>

#include "ops/common/elementwise.h"
#include "ops/common/forms.h"

namespace gemscopy::ops {
namespace {

struct MaskedFill : Body {
  const Tensor& mask;
  const Tensor* value_tensor = nullptr;
  at::Scalar number;
  Source value;

  MaskedFill(const Tensor& self, const Tensor& mask, const at::Scalar& number)
      : Body(self), mask(mask), number(number) {
    TORCH_CHECK(mask.scalar_type() == at::kBool);
    sizes = at::infer_size_dimvector(self.sizes(), mask.sizes());
    read = {{&self, true}, {&mask}};
    nested_writes = 2;  // a clone, and masked_fill_
  }

  MaskedFill(const Tensor& self, const Tensor& mask, const Tensor& value) : MaskedFill(self, mask, at::Scalar()) {
    TORCH_CHECK(value.dim() == 0);
    value_tensor = &value;
  }

  // aten fetches a value on the GPU, to check its range. One of the right dtype needs no check, so during a capture it
  // stays there. See Note [Waits].
  Route route() {
    if (value_tensor != nullptr && value_tensor->device() == like.device() && value_tensor->scalar_type() == dtype &&
        !value_tensor->is_alias_of(like) && is_capturing(like.device())) {
      read.push_back({value_tensor});
      value = *std::exchange(value_tensor, nullptr);
    } else if (value_tensor == nullptr && is_number(dtype)) {
      value = *element_of(number, dtype);
    }
    return route_if(is_classic(dtype) || dtype == at::kComplexHalf);
  }

  // This raises as aten does, which would have to wait a second time to do so itself.
  void prepare() {
    if (value_tensor != nullptr) value = *element_of(value_tensor->item(), dtype);
  }

  void write(const Tensor& dst) const { run_where(dst, mask, value, like); }
};

const Tensor& first_off_host(const Tensor& a, const Tensor& b, const Tensor& c) {
  return !a.is_cpu() ? a : !b.is_cpu() ? b : c;
}

struct Where : Body {
  std::array<Tensor, 3> operands;  // the condition, and the two sources
  std::array<Source, 2> sources;

  Where(const Tensor& condition, const Tensor& self, const Tensor& other)
      : Body(first_off_host(condition, self, other)), operands{condition, self, other} {
    dtype = self.dtype() == other.dtype() ? self.scalar_type() : at::result_type(self, other);
    sizes = at::infer_size_dimvector(at::infer_size_dimvector(condition.sizes(), self.sizes()), other.sizes());
    for (const Input input : {Input{&condition}, {&self, true}, {&other, true}}) {
      if (input.tensor->dim() != 0 || input.tensor->device() == like.device()) read.push_back(input);
    }
  }

  // aten warns of a condition of bytes.
  Route route() const {
    if (operands[0].scalar_type() != at::kBool) return Reason::kDtype;
    return route_if(is_number(dtype) && !c10::isBarebonesUnsignedType(dtype));
  }

  // aten makes these temporaries too, and the result's strides follow theirs.
  void prepare() {
    if (operands[0].device() != like.device()) operands[0] = operands[0].to(like.device());
    for (Tensor& source : std::span(operands).subspan(1)) {
      if (source.scalar_type() != dtype) source = source.to(dtype);
    }
    sources = {source_on(like.device(), operands[1]), source_on(like.device(), operands[2])};
    const Geometry seen[] = {Geometry(operands[0]), Geometry(operands[1]), Geometry(operands[2])};
    strides = elementwise_strides(sizes, seen);
    // aten resizes an empty result, and then sets its strides, unless all operands are channels-last.
    nested_writes =
        1 + (!strides.empty() && !std::ranges::all_of(operands, [&](const Tensor& operand) {
          return operand.sizes() == at::IntArrayRef(sizes) && operand.is_contiguous(at::MemoryFormat::ChannelsLast);
        }));
  }

  void write(const Tensor& dst) const { run_where(dst, operands[0], sources[0], sources[1]); }
};

using namespace at::_ops;
GEMSCOPY_OPS(Functional<MaskedFill, masked_fill_Scalar>, Functional<MaskedFill, masked_fill_Tensor>,
             InPlace<MaskedFill, masked_fill__Scalar>, InPlace<MaskedFill, masked_fill__Tensor>,
             Functional<Where, where_self>, IntoOut<Where, where_self_out>);

}  // namespace
}  // namespace gemscopy::ops
