// What a job copies from: a tensor on its device, or one element that travels in the kernel's arguments.
#pragma once

#include <variant>

#include "engine/host/link.h"
#include "engine/tensors/operand.h"

namespace gemscopy::engine {

using Source = std::variant<at::Tensor, plan::ElementBytes>;

// `tensor` is on the device or has no dimensions. A number on the host is read at once, unless it is pinned: an earlier
// asynchronous copy may still be writing that. See Note [Waits].
inline Source source_on(c10::Device device, const at::Tensor& tensor) {
  if (tensor.device() == device) return tensor;
  if (!tensor.is_cpu() || Operand(tensor).has_lazy_bit() || tensor.is_pinned()) return tensor.to(device);
  plan::ElementBytes element{};
  std::memcpy(element.data(), tensor.const_data_ptr(), tensor.itemsize());
  wait_as_aten_does(device);
  return element;
}

}  // namespace gemscopy::engine
