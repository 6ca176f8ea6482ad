#include "engine/fill.h"

#include "engine/dtypes.h"
#include "engine/move.h"

namespace gemscopy::engine {

Obstacle fill_obstacle(const at::Tensor& dst) { return copy_obstacle(dst, dst); }

Obstacle launch_fill(const Operand& dst, const plan::ElementBytes& element) {
  if (dst.is_empty()) return std::nullopt;
  const Machine& machine = machine_of(dst.base.device());
  return machine.run(plan::plan_fill(dst.to_write(), element, machine.thresholds));
}

plan::ElementBytes host_element_as(const Operand& scalar, at::ScalarType dtype) {
  const at::Tensor value = scalar.as_tensor().to(dtype);
  plan::ElementBytes element{};
  std::memcpy(element.data(), value.const_data_ptr(), value.itemsize());
  return element;
}

void write_value(const Operand& dst, const at::Scalar& value) {
  Obstacle obstacle = fill_obstacle(dst.base);
  if (!obstacle) {
    const auto element = element_of(value, dst.base.scalar_type());
    obstacle = element ? launch_fill(dst, *element) : Reason::kDtype;
  }
  if (!obstacle) return;
  const Fallback fallback(*obstacle);
  dst.as_tensor().fill_(value);
}

void write_zeros(const Operand& dst) {
  Obstacle obstacle = fill_obstacle(dst.base);
  if (!obstacle) obstacle = launch_fill(dst, {});
  if (!obstacle) return;
  const Fallback fallback(*obstacle);
  dst.as_tensor().zero_();
}

}  // namespace gemscopy::engine
