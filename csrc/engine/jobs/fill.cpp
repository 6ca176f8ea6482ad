#include "engine/jobs/fill.h"

#include "engine/runtime/run.h"

namespace gemscopy::engine {

void run_fill(const Operand& dst, const plan::ElementBytes& element) {
  if (dst.is_empty()) return;
  const layout::View view = dst.to_write();
  run_job(dst.base.device(), plan::FillJob{layout::normalize(view, view, {}), plan::pattern_of(element, view.width)});
}

plan::ElementBytes host_element_as(const Operand& scalar, at::ScalarType dtype) {
  const at::Tensor value = scalar.as_tensor().to(dtype);
  plan::ElementBytes element{};
  std::memcpy(element.data(), value.const_data_ptr(), value.itemsize());
  return element;
}

}  // namespace gemscopy::engine
