// The ops that write one value everywhere.
#include <ATen/ops/fill_ops.h>
#include <ATen/ops/zero_ops.h>

#include "ops/checks.h"
#include "ops/device.h"
#include "ops/dtypes.h"
#include "ops/kernels.h"
#include "ops/stand_in.h"
#include "ops/transfer.h"

namespace gemscopy::ops::kernel {
namespace {

struct ZeroInPlace {
  using Aten = at::_ops::zero_;
  Tensor& self;

  explicit ZeroInPlace(Tensor& self) : self(self) {}

  Route route() const { return fill_kernel_obstacle(self, 0); }
  Tensor& run() const { return kernel::zero_(self); }
};

struct FillInPlace {
  using Aten = at::_ops::fill__Scalar;
  Tensor& self;
  const at::Scalar& value;

  FillInPlace(Tensor& self, const at::Scalar& value) : self(self), value(value) {}

  Route route() const { return fill_kernel_obstacle(self, value); }
  Tensor& run() const { return kernel::fill_(self, value); }
};

// What `x[a:b] = 0` makes. aten reads a value on the CPU at once, and hands one on the same device to copy_.
struct FillFromTensor {
  using Aten = at::_ops::fill__Tensor;
  Tensor& self;
  const Tensor& value;
  at::Scalar number;

  FillFromTensor(Tensor& self, const Tensor& value) : self(self), value(value) {}

  Route route() {
    if (value.dim() != 0) return Reason::kInvalid;
    if (value.device() == self.device()) return Route::in_parts_if(true);
    if (!value.is_cpu()) return Reason::kCrossDevice;
    number = value.item();
    return fill_kernel_obstacle(self, number);
  }

  Tensor& run() const { return kernel::fill_(self, number); }
};

const Served<ZeroInPlace, FillInPlace, FillFromTensor> served;

}  // namespace

Tensor& zero_(Tensor& self) {
  write_zeros(self);
  return self;
}

Tensor zero(const Tensor& self) {
  Tensor result = allocate_like(self, at::MemoryFormat::Preserve);
  return kernel::zero_(result);
}

Tensor& zero_out(const Tensor& self, Tensor& out) {
  check_out_dtype(out, self.scalar_type());
  check_out(out, self.sizes(), self.device());
  resize_out(out, self.sizes());
  return kernel::zero_(out);
}

Tensor& fill_(Tensor& self, const at::Scalar& value) {
  write_value(self, value);
  return self;
}

Tensor fill(const Tensor& self, const at::Scalar& value) {
  Tensor result = allocate_like(self, at::MemoryFormat::Preserve);
  return kernel::fill_(result, value);
}

}  // namespace gemscopy::ops::kernel
