// The ops that write one value everywhere.
#include "ops/checks.h"
#include "ops/device.h"
#include "ops/kernels.h"
#include "ops/transfer.h"

namespace gemscopy::ops::kernel {

Tensor& zero_(Tensor& self) {
  write_zeros(self);
  return self;
}

Tensor zero(const Tensor& self) {
  Tensor result = allocate_like(self, at::MemoryFormat::Preserve);
  return zero_(result);
}

Tensor& zero_out(const Tensor& self, Tensor& out) {
  check_out_dtype(out, self.scalar_type());
  check_out(out, self.sizes(), self.device());
  resize_out(out, self.sizes());
  return zero_(out);
}

Tensor& fill_(Tensor& self, const at::Scalar& value) {
  write_value(self, value);
  return self;
}

Tensor fill(const Tensor& self, const at::Scalar& value) {
  Tensor result = allocate_like(self, at::MemoryFormat::Preserve);
  return fill_(result, value);
}

}  // namespace gemscopy::ops::kernel
